/* Usage: grades_test SCORE LETTER */
#include "grades.h"

#include <stdlib.h>

int main(int argc, char **argv)
{
    return argc != 3 || letter_for(strtol(argv[1], NULL, 10)) != *argv[2];
}
