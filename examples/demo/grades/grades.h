#ifndef GRADES_H
#define GRADES_H

/* The letter for a score from 0 to 100. */
char letter_for(long score);

#endif
