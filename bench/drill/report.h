/* bench/drill/report.h: a judged history as a timeline, its outages and a verdict. */
#pragma once

#include <stdio.h>

#include "bench/drill/history.h"

void report_print(struct history *history, FILE *file);
/* The same as one page with charts, which needs no other file. */
MUST_CHECK int report_write_html(struct history *history, const char *path, struct error *err);
