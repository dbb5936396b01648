#include "grades.h"

#include <stdlib.h>

char letter_for(long score)
{
    if (score < 0 || score > 100)
        abort(); /* LCOV_EXCL_LINE */
    if (score >= 90)
        return 'A';
    if (score >= 80)
        return 'B';
    return score >= 60 ? 'C' : 'F';
}
