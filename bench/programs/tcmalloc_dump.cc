// Writes tcmalloc's heap sample at exit, which tcmalloc has no switch for.
#include <cstdio>
#include <cstdlib>
#include <string>

#include <gperftools/malloc_extension.h>

__attribute__((destructor)) static void write_sample() {
    const char *path = std::getenv("TCMALLOC_SAMPLE_FILE");
    std::string sample;
    MallocExtension::instance()->GetHeapSample(&sample);
    if (std::FILE *file = path ? std::fopen(path, "w") : nullptr) {
        std::fputs(sample.c_str(), file);
        std::fclose(file);
    }
}
