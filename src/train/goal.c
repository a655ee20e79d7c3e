#include "train/goal.h"
