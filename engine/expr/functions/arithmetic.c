/* engine/expr/functions/arithmetic.c: the operators on numbers. */
#include <math.h>

#include "engine/expr/functions/table.h"
#include "engine/expr/kernels/kernels.h"
#include "types/numeric.h"

enum bitwise { BIT_AND, BIT_OR, BIT_XOR, BIT_NOT, SHIFT_LEFT, SHIFT_RIGHT };

static int fail_division(const struct call *call) {
    return FAIL(call->err, SQLSTATE_DIVISION_BY_ZERO, "division by zero");
}

static int return_checked(const struct call *call, int128 integer) {
    call->result->integer = integer;
    return check_integer(integer, call->function->result, call->err);
}

static int integer_arithmetic(const struct call *call) {
    int128 a = call->arguments[0].integer, b = call->arguments[1].integer;
    switch ((enum arithmetic)call->function->variant) {
    case ADD:
        return return_checked(call, a + b);
    case SUBTRACT:
        return return_checked(call, a - b);
    case MULTIPLY:
        return return_checked(call, a * b);
    case DIVIDE:
        return b == 0 ? fail_division(call) : return_checked(call, a / b);
    case MODULO:
        return b == 0 ? fail_division(call) : return_checked(call, a % b);
    }
    UNREACHABLE();
}

static int real_arithmetic(const struct call *call) {
    double a = call->arguments[0].real, b = call->arguments[1].real;
    enum arithmetic operation = call->function->variant;
    if (operation == DIVIDE && b == 0 && !isnan(a))
        return fail_division(call);
    double result = operation == ADD        ? a + b
                    : operation == SUBTRACT ? a - b
                    : operation == MULTIPLY ? a * b
                                            : a / b;
    call->result->real = call->function->result == TYPE_FLOAT4 ? (float)result : result;
    return check_real(call->result->real, isinf(a) || isinf(b),
                      operation < MULTIPLY || a == 0 || b == 0 || isinf(b), call->err);
}

static int numeric_arithmetic(const struct call *call) {
    static numeric_operator *const operators[] = {[ADD] = numeric_add,
                                                  [SUBTRACT] = numeric_subtract,
                                                  [MULTIPLY] = numeric_multiply,
                                                  [DIVIDE] = numeric_divide,
                                                  [MODULO] = numeric_modulo};
    return operators[call->function->variant](&call->arguments[0], &call->arguments[1], call->arena,
                                              call->result, call->err);
}

static int identity(const struct call *call) {
    *call->result = call->arguments[0];
    return 0;
}

static int negate(const struct call *call) {
    enum type_id type = call->function->result;
    if (type_is_integer(type))
        return return_checked(call, -call->arguments[0].integer);
    if (type == TYPE_NUMERIC)
        *call->result = numeric_negate(&call->arguments[0], call->arena);
    else
        call->result->real = -call->arguments[0].real;
    return 0;
}

static int absolute(const struct call *call) {
    const struct value *value = &call->arguments[0];
    bool is_negative =
        type_is_float(call->function->result) ? signbit(value->real) : numeric_sign(value) < 0;
    return is_negative ? negate(call) : identity(call);
}

static int bitwise(const struct call *call) {
    enum bitwise operation = call->function->variant;
    enum type_id type = call->function->result;
    int64_t a = integer_argument(call, 0),
            b = operation == BIT_NOT ? -1 : integer_argument(call, 1);
    int places = (int)(b & (type == TYPE_INT8 ? 63 : 31));
    int64_t bits = operation == BIT_AND       ? a & b
                   : operation == BIT_OR      ? a | b
                   : operation == SHIFT_LEFT  ? (int64_t)((uint64_t)a << places)
                   : operation == SHIFT_RIGHT ? a >> places
                                              : a ^ b;
    return return_integer(call, type == TYPE_INT2   ? (int16_t)bits
                                : type == TYPE_INT4 ? (int32_t)bits
                                                    : bits);
}

static uint128 common_divisor(uint128 a, uint128 b) {
    return b == 0 ? a : common_divisor(b, a % b);
}

static int gcd(const struct call *call) {
    return return_checked(call, (int128)common_divisor(magnitude_of(call->arguments[0].integer),
                                                       magnitude_of(call->arguments[1].integer)));
}

static int lcm(const struct call *call) {
    uint128 a = magnitude_of(call->arguments[0].integer);
    uint128 b = magnitude_of(call->arguments[1].integer);
    return return_checked(call, a == 0 ? 0 : (int128)(a / common_divisor(a, b) * b));
}

/* clang-format off */
#define FOUR_OPERATORS(a, b, result, scalar, kernel_of_three, kernel_of_division)      \
    FUNCTION_2("+", a, b, result, scalar, kernel_of_three, ADD),                       \
    FUNCTION_2("-", a, b, result, scalar, kernel_of_three, SUBTRACT),                  \
    FUNCTION_2("*", a, b, result, scalar, kernel_of_three, MULTIPLY),                  \
    FUNCTION_2("/", a, b, result, scalar, kernel_of_division, DIVIDE)
#define INTEGER_OPERATORS(a, b, result) \
    FOUR_OPERATORS(a, b, result, integer_arithmetic, exact_arithmetic_kernel, integer_division_kernel)
#define REAL_OPERATORS(a, b, result) \
    FOUR_OPERATORS(a, b, result, real_arithmetic, real_arithmetic_kernel, real_arithmetic_kernel)
#define SIGN_OPERATORS(type, negate_kernel, absolute_kernel)\
    FUNCTION_1("+", type, type, identity),                 \
    FUNCTION_1("-", type, type, negate, negate_kernel),    \
    FUNCTION_1("@", type, type, absolute, absolute_kernel),\
    FUNCTION_1("abs", type, type, absolute, absolute_kernel)
#define INTEGER_TYPE(type)                                                                      \
    INTEGER_OPERATORS(type, type, type),                                                        \
    SIGN_OPERATORS(type, exact_negate_kernel, exact_absolute_kernel),                           \
    FUNCTION_2("%", type, type, type, integer_arithmetic, integer_division_kernel, MODULO),     \
    FUNCTION_2("mod", type, type, type, integer_arithmetic, integer_division_kernel, MODULO),   \
    FUNCTION_2("&", type, type, type, bitwise, .variant = BIT_AND),                             \
    FUNCTION_2("|", type, type, type, bitwise, .variant = BIT_OR),                              \
    FUNCTION_2("#", type, type, type, bitwise, .variant = BIT_XOR),                             \
    FUNCTION_1("~", type, type, bitwise, .variant = BIT_NOT),                                   \
    FUNCTION_2("<<", type, INT4, type, bitwise, .variant = SHIFT_LEFT),                         \
    FUNCTION_2(">>", type, INT4, type, bitwise, .variant = SHIFT_RIGHT)
/* clang-format on */

const struct function arithmetic_functions[] = {
    INTEGER_TYPE(INT4),
    INTEGER_TYPE(INT8),
    INTEGER_TYPE(INT2),
    INTEGER_OPERATORS(INT2, INT4, INT4),
    INTEGER_OPERATORS(INT2, INT8, INT8),
    INTEGER_OPERATORS(INT4, INT2, INT4),
    INTEGER_OPERATORS(INT4, INT8, INT8),
    INTEGER_OPERATORS(INT8, INT2, INT8),
    INTEGER_OPERATORS(INT8, INT4, INT8),
    FUNCTION_2("gcd", INT4, INT4, INT4, gcd),
    FUNCTION_2("gcd", INT8, INT8, INT8, gcd),
    FUNCTION_2("lcm", INT4, INT4, INT4, lcm),
    FUNCTION_2("lcm", INT8, INT8, INT8, lcm),

    REAL_OPERATORS(FLOAT4, FLOAT4, FLOAT4),
    REAL_OPERATORS(FLOAT4, FLOAT8, FLOAT8),
    REAL_OPERATORS(FLOAT8, FLOAT4, FLOAT8),
    REAL_OPERATORS(FLOAT8, FLOAT8, FLOAT8),
    SIGN_OPERATORS(FLOAT4, NULL, NULL),
    SIGN_OPERATORS(FLOAT8, NULL, NULL),

    FOUR_OPERATORS(NUMERIC, NUMERIC, NUMERIC, numeric_arithmetic, exact_arithmetic_kernel,
                   numeric_division_kernel),
    SIGN_OPERATORS(NUMERIC, exact_negate_kernel, exact_absolute_kernel),
    FUNCTION_2("%", NUMERIC, NUMERIC, NUMERIC, numeric_arithmetic, .variant = MODULO),
    FUNCTION_2("mod", NUMERIC, NUMERIC, NUMERIC, numeric_arithmetic, .variant = MODULO),
    END_OF_PART,
};
