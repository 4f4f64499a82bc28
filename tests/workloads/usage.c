/*
 * usage: usage FILE PROGRAM [ARGUMENT]...
 * Runs the program, and appends its pid, its CPU seconds and its page faults to the file.
 */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct rusage usage;
	int status;

	if (argc < 3)
		return 2;

	pid_t pid = fork();
	if (pid == 0) {
		execvp(argv[2], argv + 2);
		_exit(127);
	}
	if (pid < 0 || wait4(pid, &status, 0, &usage) < 0)
		return 1;

	FILE *file = fopen(argv[1], "ae");
	if (!file)
		return 1;
	fprintf(file, "%d %f %ld\n", pid,
		(double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
			(double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
		usage.ru_minflt + usage.ru_majflt);
	return fclose(file) != 0 || status != 0;
}
