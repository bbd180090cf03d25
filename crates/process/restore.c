/*
 * Loaded through LD_PRELOAD on Linux. A start script that sets PYTHONPATH or NODE_OPTIONS by itself, as many do, would
 * drop the preload. This puts it back as Python or Node begins, before either has read its environment, and does
 * nothing in any other program.
 *
 * It is linked against no C library, and takes these few functions from whichever one the program has.
 */

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void restore(const char *variable, const char *source, const char *separator) {
    const char *ours = getenv(source);
    const char *theirs = getenv(variable);
    if (!ours || (theirs && strstr(theirs, ours))) {
        return;
    }
    if (!theirs || !*theirs) {
        setenv(variable, ours, 1);
        return;
    }
    char *both = malloc(strlen(ours) + strlen(separator) + strlen(theirs) + 1);
    if (both) {
        setenv(variable, strcat(strcat(strcpy(both, ours), separator), theirs), 1);
        free(both);
    }
}

__attribute__((constructor)) static void begin(void) {
    char path[4096];
    ssize_t length = readlink("/proc/self/exe", path, sizeof path - 1);
    if (length <= 0) {
        return;
    }
    path[length] = '\0';
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    if (strncmp(name, "python", strlen("python")) == 0) {
        restore("PYTHONPATH", "TAPLINE_PYTHONPATH", ":");
    } else if (strcmp(name, "node") == 0 || strcmp(name, "nodejs") == 0) {
        restore("NODE_OPTIONS", "TAPLINE_NODE_OPTIONS", " ");
    }
}
