/* engine/expr/functions/statistic.c: variances, correlations and regressions, from their sums. */
#include <math.h>

#include "engine/expr/functions/moments.h"
#include "engine/expr/functions/table.h"
#include "engine/expr/kernels/kernels.h"
#include "types/numeric.h"

/* Kept beyond a root's own digits, so that rounding it twice does no harm. */
#define GUARD_DIGITS 20

enum { OF_SAMPLE = 1, IS_ROOT = 2 };
enum regression { SXX, SYY, SXY, AVGX, AVGY, CORR, R2, SLOPE, INTERCEPT };

static int row_moments(const struct call *call) {
    double row[] = {call->arguments[0].real, call->arguments[argument_count(call) - 1].real};
    size_t size = argument_count(call) * sizeof *row;
    return return_text(call, arena_copy(call->arena, row, size), size);
}

static bool row_moments_kernel(const struct kernel_run *run, const struct function *function,
                               const struct vector *arguments, struct vector *out) {
    size_t width = function->argument_count;
    double *rows = arena_take(run->arena, run->count * width * sizeof *rows);
    *out = vector_allocate(TYPE_BYTEA, LAYOUT_TEXT, run->count, run->arena);
    for (size_t i = 0; i < run->count; i++, rows += width) {
        for (size_t k = 0; k < width; k++)
            rows[k] = ((const double *)arguments[k].values)[arguments[k].is_constant ? 0 : i];
        ((struct text *)out->values)[i] = text_of((const char *)rows, width * sizeof *rows);
    }
    return true;
}

static int return_spread(const struct call *call, double count, double deviations) {
    count -= call->function->variant & OF_SAMPLE;
    if (count == 0)
        return return_null(call);
    return return_real(call, call->function->variant & IS_ROOT ? sqrt(deviations / count)
                                                               : deviations / count);
}

static int real_variance(const struct call *call) {
    struct moments moments = moments_of(text_argument(call, 0));
    return return_spread(call, moments.count, moments.xx);
}

static int covariance(const struct call *call) {
    struct moments moments = moments_of(text_argument(call, 0));
    return return_spread(call, moments.count, moments.xy);
}

static int regression(const struct call *call) {
    struct moments m = moments_of(text_argument(call, 0));
    enum regression which = call->function->variant;
    if ((which >= CORR && m.xx == 0) || (which == CORR && m.yy == 0))
        return return_null(call);
    double results[] = {
        [SXX] = m.xx,
        [SYY] = m.yy,
        [SXY] = m.xy,
        [AVGX] = m.sum_x / m.count,
        [AVGY] = m.sum_y / m.count,
        [CORR] = m.xy / sqrt(m.xx * m.yy),
        [R2] = m.yy == 0 ? 1 : m.xy * m.xy / (m.xx * m.yy),
        [SLOPE] = m.xy / m.xx,
        [INTERCEPT] = (m.sum_y - m.sum_x * m.xy / m.xx) / m.count,
    };
    return return_real(call, results[which]);
}

/* From the count, the sum and the sum of squares. */
static int exact_variance(const struct call *call) {
    const struct value *count = &call->arguments[0], *sum = &call->arguments[1];
    struct value spent = {.integer = call->function->variant & OF_SAMPLE};
    struct value others, spread, square, divisor, *result = call->result;
    struct arena *arena = call->arena;
    PROPAGATE(numeric_subtract(count, &spent, arena, &others, call->err));
    if (numeric_sign(&others) <= 0)
        return return_null(call);
    PROPAGATE(numeric_multiply(count, &call->arguments[2], arena, &spread, call->err));
    PROPAGATE(numeric_multiply(sum, sum, arena, &square, call->err));
    PROPAGATE(numeric_subtract(&spread, &square, arena, &spread, call->err));
    if (numeric_sign(&spread) <= 0)
        return return_integer(call, 0);
    PROPAGATE(numeric_multiply(count, &others, arena, &divisor, call->err));
    PROPAGATE(numeric_divide(&spread, &divisor, arena, result, call->err));
    if (!(call->function->variant & IS_ROOT))
        return 0;
    int scale = numeric_scale(result);
    PROPAGATE(numeric_round(result, scale + GUARD_DIGITS, ROUND_NEAREST, arena, result, call->err));
    PROPAGATE(numeric_sqrt(result, arena, result, call->err));
    return numeric_round(result, scale, ROUND_NEAREST, arena, result, call->err);
}

#define OF_MOMENTS(name, scalar, which) \
    FUNCTION_1(name " of", BYTEA, FLOAT8, scalar, .variant = which)
#define VARIANCE(name, how)               \
    OF_MOMENTS(name, real_variance, how), \
        FUNCTION_3(name " of", NUMERIC, NUMERIC, NUMERIC, NUMERIC, exact_variance, .variant = how)

const struct function statistic_functions[] = {
    FUNCTION_1("moments of", FLOAT8, BYTEA, row_moments, row_moments_kernel),
    FUNCTION_2("moments of", FLOAT8, FLOAT8, BYTEA, row_moments, row_moments_kernel),
    VARIANCE("var_pop", 0),
    VARIANCE("var_samp", OF_SAMPLE),
    VARIANCE("variance", OF_SAMPLE),
    VARIANCE("stddev_pop", IS_ROOT),
    VARIANCE("stddev_samp", OF_SAMPLE | IS_ROOT),
    VARIANCE("stddev", OF_SAMPLE | IS_ROOT),
    OF_MOMENTS("covar_pop", covariance, 0),
    OF_MOMENTS("covar_samp", covariance, OF_SAMPLE),
    OF_MOMENTS("corr", regression, CORR),
    OF_MOMENTS("regr_sxx", regression, SXX),
    OF_MOMENTS("regr_syy", regression, SYY),
    OF_MOMENTS("regr_sxy", regression, SXY),
    OF_MOMENTS("regr_avgx", regression, AVGX),
    OF_MOMENTS("regr_avgy", regression, AVGY),
    OF_MOMENTS("regr_r2", regression, R2),
    OF_MOMENTS("regr_slope", regression, SLOPE),
    OF_MOMENTS("regr_intercept", regression, INTERCEPT),
    END_OF_PART,
};
