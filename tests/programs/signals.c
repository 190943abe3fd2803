/* Prints a line for each signal that it gets, until a file named "go" appears. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void note(int number) {
    char line[] = {'g', 'o', 't', ' ', '0' + number / 10, '0' + number % 10, '\n'};
    if (write(1, line, sizeof line) < 0) _exit(99);
}

int main(void) {
    int numbers[] = {SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
    for (int i = 0; i < 4; i++) signal(numbers[i], note);
    puts("ready");
    fflush(stdout);
    while (access("go", F_OK) != 0) usleep(2000);
    return 7;
}
