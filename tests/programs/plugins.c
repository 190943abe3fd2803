/* For each FUNCTION PLUGIN pair: loads, calls and unloads it, so that all get the same address. */
#include <dlfcn.h>

#include "common.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    for (int i = 1; i + 1 < argc; i += 2) {
        void *plugin = dlopen(argv[i + 1], RTLD_NOW);
        ((void (*)(void))dlsym(plugin, argv[i]))();
        dlclose(plugin);
    }
    return MPI_Finalize();
}
