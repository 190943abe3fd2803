/* Loads each plugin that is named, calls it, and unloads it, so that all get the same address. */
#include <dlfcn.h>

#include "common.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    for (int i = 1; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW);
        ((void (*)(void))dlsym(plugin, "library_barrier"))();
        dlclose(plugin);
    }
    return MPI_Finalize();
}
