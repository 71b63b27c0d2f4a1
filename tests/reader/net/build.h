/* Pieces of a command that builds a program against the staged library, as a user would. */
#pragma once

#define STAGED_CC "cc -O2 -g -pthread -Wall -Wextra -Werror -I$STAGE/include "
#define STAGED_LIBS " -L$STAGE/lib -Wl,-rpath,$STAGE/lib -lwickprof"
#define NET_PROGRAM(file) "-D_GNU_SOURCE -I$SOURCE/tests $SOURCE/tests/reader/net/programs/" file
