#include "base/hash_table.h"
