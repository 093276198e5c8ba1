/* engine/expr/functions/math.c: rounding, powers, logarithms, angles and random numbers. */
#include <math.h>
#include <stdlib.h>

#include "base/hash.h"
#include "engine/expr/functions/table.h"
#include "engine/expr/kernels/kernels.h"
#include "types/numeric.h"

#define RADIANS_PER_DEGREE (M_PI / 180)

enum real_function {
    REAL_ROUND,
    REAL_TRUNC,
    REAL_FLOOR,
    REAL_CEIL,
    REAL_SIGN,
    REAL_SQRT,
    REAL_CBRT,
    REAL_EXP,
    REAL_LN,
    REAL_LOG10,
    REAL_DEGREES,
    REAL_RADIANS,
    REAL_SIN,
    REAL_COS,
    REAL_TAN,
    REAL_ASIN,
    REAL_ACOS,
    REAL_ATAN,
};

static double sign_of(double real) {
    return COMPARE(real, 0);
}

static double to_degrees(double radians) {
    return radians / RADIANS_PER_DEGREE;
}

static double to_radians(double degrees) {
    return degrees * RADIANS_PER_DEGREE;
}

static double (*const real_functions[])(double) = {
    [REAL_ROUND] = rint,
    [REAL_TRUNC] = trunc,
    [REAL_FLOOR] = floor,
    [REAL_CEIL] = ceil,
    [REAL_SIGN] = sign_of,
    [REAL_SQRT] = sqrt,
    [REAL_CBRT] = cbrt,
    [REAL_EXP] = exp,
    [REAL_LN] = log,
    [REAL_LOG10] = log10,
    [REAL_DEGREES] = to_degrees,
    [REAL_RADIANS] = to_radians,
    [REAL_SIN] = sin,
    [REAL_COS] = cos,
    [REAL_TAN] = tan,
    [REAL_ASIN] = asin,
    [REAL_ACOS] = acos,
    [REAL_ATAN] = atan,
};

static int real_unary(const struct call *call) {
    enum real_function which = call->function->variant;
    double x = call->arguments[0].real, y = real_functions[which](x);
    call->result->real = y;
    if (which == REAL_SQRT && x < 0)
        return FAIL(call->err, SQLSTATE_INVALID_POWER,
                    "cannot take square root of a negative number");
    if ((which == REAL_LN || which == REAL_LOG10) && x <= 0)
        return FAIL(call->err, SQLSTATE_INVALID_LOGARITHM, "cannot take logarithm of %s",
                    x == 0 ? "zero" : "a negative number");
    if (isnan(y) && !isnan(x))
        return FAIL(call->err, SQLSTATE_NUMERIC_OUT_OF_RANGE, "input is out of range");
    return check_real(y, isinf(x), which != REAL_EXP || isinf(x), call->err);
}

/* Declines if any result is one that the scalar function might refuse. */
static bool real_unary_kernel(const struct run *run, const struct function *function,
                              const struct vector *arguments, struct vector *out) {
    double (*apply)(double) = real_functions[function->variant];
    const double *from = arguments[0].values;
    *out = vector_allocate(TYPE_FLOAT8, LAYOUT_DOUBLE, run->count, run->arena);
    double *to = out->values;
    for (uint32_t i = 0; i < run->count; i++) {
        to[i] = apply(from[i]);
        if (!isfinite(to[i]) || (to[i] == 0 && function->variant == REAL_EXP))
            return false;
    }
    return true;
}

static int real_power(const struct call *call) {
    double a = call->arguments[0].real, b = call->arguments[1].real;
    if (a == 0 && b < 0)
        return FAIL(call->err, SQLSTATE_INVALID_POWER,
                    "zero raised to a negative power is undefined");
    if (a < 0 && !isnan(b) && floor(b) != b)
        return FAIL(call->err, SQLSTATE_INVALID_POWER,
                    "a negative number raised to a non-integer power yields a complex result");
    bool has_infinity = isinf(a) || isinf(b);
    call->result->real = pow(a, b);
    return check_real(call->result->real, has_infinity, has_infinity || a == 0, call->err);
}

static int real_atan2(const struct call *call) {
    call->result->real = atan2(call->arguments[0].real, call->arguments[1].real);
    return 0;
}

static int pi(const struct call *call) {
    call->result->real = M_PI;
    return 0;
}

static struct random fresh_random(void) {
    struct random random;
    arc4random_buf(&random, sizeof random);
    return random;
}

static int random_real(const struct call *call) {
    struct random random = fresh_random();
    call->result->real = random_fraction(&random);
    return 0;
}

static bool random_kernel(const struct run *run, const struct function *function UNUSED,
                          const struct vector *arguments UNUSED, struct vector *out) {
    struct random random = fresh_random();
    *out = vector_allocate(TYPE_FLOAT8, LAYOUT_DOUBLE, run->count, run->arena);
    for (uint32_t i = 0; i < run->count; i++)
        ((double *)out->values)[i] = random_fraction(&random);
    return true;
}

static int round_numeric(const struct call *call) {
    int scale = call->function->argument_count == 2 ? (int)integer_argument(call, 1) : 0;
    return numeric_round(&call->arguments[0], scale, call->function->variant, call->arena,
                         call->result, call->err);
}

static int sign_numeric(const struct call *call) {
    if (numeric_classify(&call->arguments[0]) != NUMERIC_NAN)
        return return_integer(call, numeric_sign(&call->arguments[0]));
    *call->result = call->arguments[0];
    return 0;
}

static int scale_numeric(const struct call *call) {
    call->result->is_null = numeric_classify(&call->arguments[0]) != NUMERIC_FINITE;
    return return_integer(call, numeric_scale(&call->arguments[0]));
}

static int log10_numeric(const struct call *call) {
    return numeric_log(&(struct value){.integer = 10}, &call->arguments[0], call->arena,
                       call->result, call->err);
}

#define CALL_NUMERIC(name, ...)                                                   \
    static int call_##name(const struct call *call) {                             \
        return numeric_##name(__VA_ARGS__, call->arena, call->result, call->err); \
    }
CALL_NUMERIC(sqrt, call->arguments)
CALL_NUMERIC(exp, call->arguments)
CALL_NUMERIC(ln, call->arguments)
CALL_NUMERIC(log, call->arguments, call->arguments + 1)
CALL_NUMERIC(power, call->arguments, call->arguments + 1)
CALL_NUMERIC(divide_whole, call->arguments, call->arguments + 1)

#define REAL(name, which) FUNCTION_1(name, FLOAT8, FLOAT8, real_unary, real_unary_kernel, which)
#define BOTH(name, which, ...) REAL(name, which), FUNCTION_1(name, NUMERIC, NUMERIC, __VA_ARGS__)
#define POWER(name)                                       \
    FUNCTION_2(name, FLOAT8, FLOAT8, FLOAT8, real_power), \
        FUNCTION_2(name, NUMERIC, NUMERIC, NUMERIC, call_power)

const struct function math_functions[] = {
    BOTH("round", REAL_ROUND, round_numeric, numeric_round_kernel, ROUND_NEAREST),
    BOTH("trunc", REAL_TRUNC, round_numeric, numeric_round_kernel, ROUND_TO_ZERO),
    BOTH("floor", REAL_FLOOR, round_numeric, numeric_round_kernel, ROUND_DOWN),
    BOTH("ceil", REAL_CEIL, round_numeric, numeric_round_kernel, ROUND_UP),
    BOTH("ceiling", REAL_CEIL, round_numeric, numeric_round_kernel, ROUND_UP),
    FUNCTION_2("round", NUMERIC, INT4, NUMERIC, round_numeric, numeric_round_kernel, ROUND_NEAREST),
    FUNCTION_2("trunc", NUMERIC, INT4, NUMERIC, round_numeric, numeric_round_kernel, ROUND_TO_ZERO),
    BOTH("sign", REAL_SIGN, sign_numeric),
    FUNCTION_1("scale", NUMERIC, INT4, scale_numeric),
    FUNCTION_2("div", NUMERIC, NUMERIC, NUMERIC, call_divide_whole),

    POWER("^"),
    POWER("power"),
    POWER("pow"),
    BOTH("sqrt", REAL_SQRT, call_sqrt),
    REAL("|/", REAL_SQRT),
    REAL("cbrt", REAL_CBRT),
    REAL("||/", REAL_CBRT),
    BOTH("exp", REAL_EXP, call_exp),
    BOTH("ln", REAL_LN, call_ln),
    BOTH("log", REAL_LOG10, log10_numeric),
    BOTH("log10", REAL_LOG10, log10_numeric),
    FUNCTION_2("log", NUMERIC, NUMERIC, NUMERIC, call_log),

    FUNCTION_0("pi", FLOAT8, pi),
    REAL("degrees", REAL_DEGREES),
    REAL("radians", REAL_RADIANS),
    REAL("sin", REAL_SIN),
    REAL("cos", REAL_COS),
    REAL("tan", REAL_TAN),
    REAL("asin", REAL_ASIN),
    REAL("acos", REAL_ACOS),
    REAL("atan", REAL_ATAN),
    FUNCTION_2("atan2", FLOAT8, FLOAT8, FLOAT8, real_atan2),

    FUNCTION_0("random", FLOAT8, random_real, random_kernel, .is_volatile = true),
    END_OF_PART,
};
