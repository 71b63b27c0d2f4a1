/* A shared library that puts one frame on the stack. */
void call_back(void (*function)(void));

void call_back(void (*function)(void)) {
    function();
}
