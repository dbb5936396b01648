/* Old name; goes when its users have moved. */
#include "model/sample/normalize.h"
