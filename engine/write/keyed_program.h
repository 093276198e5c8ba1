/* engine/write/keyed_program.h: what a coordinator does with the row of one key. */
#pragma once

#include "txn/service.h"

/* For txn_service_set_keyed_runner. It needs no context. */
MUST_CHECK keyed_runner keyed_program_run;
