#include "grades.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        printf("%c\n", letter_for(strtol(argv[i], NULL, 10)));
    return 0;
}
