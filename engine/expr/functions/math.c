/* engine/expr/functions/math.c: rounding, powers, logarithms, angles and random numbers. */
#include <math.h>
#include <stdlib.h>

#include "base/hash.h"
#include "engine/expr/functions/table.h"
#include "engine/expr/kernels/kernels.h"
#include "types/decimal.h"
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
    REAL_SINH,
    REAL_COSH,
    REAL_TANH,
    REAL_ASINH,
    REAL_ACOSH,
    REAL_ATANH,
    REAL_COT,
    REAL_SIND,
    REAL_COSD,
    REAL_TAND,
    REAL_COTD,
    REAL_ASIND,
    REAL_ACOSD,
    REAL_ATAND,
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

static double cotangent(double radians) {
    return 1 / tan(radians);
}

/* The extra precision, and keeping to the first quadrant, make well-known angles exact. */
static long double sine_of_degrees(long double degrees) {
    degrees = remainderl(degrees, 360);
    if (fabsl(degrees) > 90)
        degrees = copysignl(180, degrees) - degrees;
    return sinl(degrees * M_PIl / 180);
}

static double sind(double degrees) {
    return (double)sine_of_degrees(degrees);
}

static double cosd(double degrees) {
    return (double)sine_of_degrees(90.0L - fabs(fmod(degrees, 360)));
}

static double tand(double degrees) {
    return sind(degrees) / cosd(degrees) + 0.0;
}

static double cotd(double degrees) {
    return cosd(degrees) / sind(degrees) + 0.0;
}

#define IN_DEGREES(name)                              \
    static double name##d(double real) {              \
        return (double)(name##l(real) * 180 / M_PIl); \
    }
IN_DEGREES(asin)
IN_DEGREES(acos)
IN_DEGREES(atan)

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
    [REAL_SINH] = sinh,
    [REAL_COSH] = cosh,
    [REAL_TANH] = tanh,
    [REAL_ASINH] = asinh,
    [REAL_ACOSH] = acosh,
    [REAL_ATANH] = atanh,
    [REAL_COT] = cotangent,
    [REAL_SIND] = sind,
    [REAL_COSD] = cosd,
    [REAL_TAND] = tand,
    [REAL_COTD] = cotd,
    [REAL_ASIND] = asind,
    [REAL_ACOSD] = acosd,
    [REAL_ATAND] = atand,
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
    return check_real(y, isinf(x) || which >= REAL_SINH, which != REAL_EXP || isinf(x), call->err);
}

/* Declines if any result is one that the scalar function might refuse. */
static bool real_unary_kernel(const struct kernel_run *run, const struct function *function,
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

/* The variant asks for degrees. */
static int real_atan2(const struct call *call) {
    double y = call->arguments[0].real, x = call->arguments[1].real;
    return return_real(call, call->function->variant ? (double)(atan2l(y, x) * 180 / M_PIl)
                                                     : atan2(y, x));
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

static bool random_kernel(const struct kernel_run *run, const struct function *function UNUSED,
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

/* Gives the number without the zeros that end its fraction, or else the scale that it then has. */
static int trim_scale(const struct call *call) {
    const struct value *value = &call->arguments[0];
    struct text text = numeric_to_text(value, call->arena);
    int scale = numeric_scale(value);
    for (const char *last = text_data(&text) + text.size - 1; scale > 0 && *last == '0'; last--)
        scale--;
    if (call->function->result == TYPE_NUMERIC)
        return numeric_round(value, scale, ROUND_TO_ZERO, call->arena, call->result, call->err);
    return numeric_classify(value) == NUMERIC_FINITE ? return_integer(call, scale)
                                                     : return_null(call);
}

static int factorial(const struct call *call) {
    const int64_t largest = 32177;
    int64_t last = integer_argument(call, 0);
    if (last < 0 || last > largest)
        return FAIL(call->err, SQLSTATE_NUMERIC_OUT_OF_RANGE,
                    last < 0 ? "factorial of a negative number is undefined"
                             : "value overflows numeric format");
    struct decimal product = {.scale = 0};
    mpz_init(product.digits);
    mpz_fac_ui(product.digits, (unsigned long)last);
    return decimal_finish(&product, call->arena, call->result, call->err);
}

static int check_buckets(const struct call *call, double value, double low, double high) {
    const char *fault =
        integer_argument(call, 3) <= 0 ? "count must be greater than zero"
        : isnan(value) || isnan(low) || isnan(high)
            ? "operand, lower bound, and upper bound cannot be NaN"
        : isinf(low) || isinf(high) ? "lower and upper bounds must be finite"
        : value_compare(argument_type(call, 1), &call->arguments[1], &call->arguments[2]) == 0
            ? "lower bound cannot equal upper bound"
            : NULL;
    return fault ? FAIL(call->err, SQLSTATE_INVALID_BUCKET, "%s", fault) : 0;
}

static int exact_buckets_passed(const struct call *call, struct value *out) {
    const struct value *value = call->arguments, *low = value + 1, *high = value + 2,
                       *count = value + 3;
    struct value width;
    PROPAGATE(numeric_subtract(value, low, call->arena, out, call->err));
    PROPAGATE(numeric_multiply(out, count, call->arena, out, call->err));
    PROPAGATE(numeric_subtract(high, low, call->arena, &width, call->err));
    return numeric_divide_whole(out, &width, call->arena, out, call->err);
}

static int width_bucket(const struct call *call) {
    enum type_id type = call->function->arguments[0];
    const struct value *arguments = call->arguments;
    double reals[3];
    for (size_t i = 0; i < ARRAY_COUNT(reals); i++)
        reals[i] = type == TYPE_NUMERIC ? numeric_to_double(&arguments[i]) : arguments[i].real;
    PROPAGATE(check_buckets(call, reals[0], reals[1], reals[2]));
    int direction = value_compare(type, &arguments[2], &arguments[1]);
    struct value passed = arguments[3];
    if (value_compare(type, &arguments[0], &arguments[1]) * direction < 0)
        return return_integer(call, 0);
    bool is_inside = value_compare(type, &arguments[0], &arguments[2]) * direction < 0;
    if (is_inside && type == TYPE_NUMERIC)
        PROPAGATE(exact_buckets_passed(call, &passed));
    else if (is_inside)
        passed.integer =
            (int128)fmin((double)passed.integer * (reals[0] - reals[1]) / (reals[2] - reals[1]),
                         (double)passed.integer - 1);
    call->result->integer = passed.integer + 1;
    return check_integer(call->result->integer, TYPE_INT4, call->err);
}

/* Counts the ascending thresholds that the value has reached. */
static int threshold_bucket(const struct call *call) {
    struct array thresholds = array_argument(call, 1);
    for (uint32_t i = 0; i < thresholds.count; i++) {
        struct value threshold = array_get(&thresholds, i);
        if (threshold.is_null)
            return FAIL(call->err, SQLSTATE_NULL_NOT_ALLOWED,
                        "thresholds array must not contain NULLs");
        call->result->integer += value_compare(thresholds.type, &threshold, call->arguments) <= 0;
    }
    return 0;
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
    BOTH("sign", REAL_SIGN, sign_numeric, numeric_sign_kernel),
    FUNCTION_1("scale", NUMERIC, INT4, scale_numeric),
    FUNCTION_1("min_scale", NUMERIC, INT4, trim_scale),
    FUNCTION_1("trim_scale", NUMERIC, NUMERIC, trim_scale),
    FUNCTION_1("factorial", INT8, NUMERIC, factorial),
    FUNCTION_N("width_bucket", (TYPE_FLOAT8, TYPE_FLOAT8, TYPE_FLOAT8, TYPE_INT4), INT4,
               width_bucket),
    FUNCTION_N("width_bucket", (TYPE_NUMERIC, TYPE_NUMERIC, TYPE_NUMERIC, TYPE_INT4), INT4,
               width_bucket),
    FUNCTION_2("width_bucket", ANY_ELEMENT, ANY_ARRAY, INT4, threshold_bucket),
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
    FUNCTION_2("atan2d", FLOAT8, FLOAT8, FLOAT8, real_atan2, .variant = true),
    REAL("cot", REAL_COT),
    REAL("sinh", REAL_SINH),
    REAL("cosh", REAL_COSH),
    REAL("tanh", REAL_TANH),
    REAL("asinh", REAL_ASINH),
    REAL("acosh", REAL_ACOSH),
    REAL("atanh", REAL_ATANH),
    REAL("sind", REAL_SIND),
    REAL("cosd", REAL_COSD),
    REAL("tand", REAL_TAND),
    REAL("cotd", REAL_COTD),
    REAL("asind", REAL_ASIND),
    REAL("acosd", REAL_ACOSD),
    REAL("atand", REAL_ATAND),

    FUNCTION_0("random", FLOAT8, random_real, random_kernel, .is_volatile = true),
    END_OF_PART,
};
