/* usage: rounds N. An empty loop, whose instructions grow in step with N on any architecture. */
#include <stdlib.h>

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	for (volatile unsigned long left = strtoul(argv[1], NULL, 10); left > 0; left--)
		continue;
	return 0;
}
