#include "client/cli/dispatch.h"

int main(int argc, char **argv)
{
	return dispatch(argv + (argc > 0), DISPATCH_ANYWHERE);
}
