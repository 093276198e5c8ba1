/* engine/expr/functions/ordered_set.c: mode and percentiles, of an array of sorted values.
 *
 * With two more arguments, the array has only the values that "... needs" chose of a group. They
 * are then the ranks of those values, from 1, and how many the group has. */
#include <math.h>

#include "engine/expr/effort.h"
#include "engine/expr/functions/table.h"
#include "types/datetime.h"

enum { VALUES, FRACTION, RANKS, COUNT };

/* The first of the most frequent. */
static int mode(const struct call *call) {
    struct array values = array_argument(call, 0);
    struct value current = NULL_VALUE;
    for (uint32_t i = 0, run = 0, longest = 0; i < values.count; i++) {
        struct value value = array_get(&values, i);
        if (element_compare(values.type, &value, &current) != 0) {
            current = value;
            run = 0;
        }
        if (++run > longest) {
            longest = run;
            *call->result = current;
        }
    }
    return 0;
}

static int interpolate(enum type_id type, struct value *low, const struct value *high, double share,
                       struct error *err) {
    if (type == TYPE_FLOAT8) {
        low->real += share * (high->real - low->real);
        return 0;
    }
    struct interval step;
    PROPAGATE(interval_negate(&low->interval, &step, err));
    PROPAGATE(interval_add(&high->interval, &step, &step, err));
    PROPAGATE(interval_multiply(&step, share, &step, err));
    return interval_add(&low->interval, &step, &low->interval, err);
}

/* Counts from 0. The variant says whether it may fall between two values. */
static double place_of(const struct call *call, double fraction, double count) {
    return call->function->variant ? fraction * (count - 1) : fmax(ceil(fraction * count) - 1, 0);
}

static bool is_beside(const struct call *call, struct value fraction) {
    double place = place_of(call, fraction.real, (double)call->arguments[2].integer);
    double own = (double)call->arguments[0].integer - 1;
    return !fraction.is_null && (own == floor(place) || own == ceil(place));
}

/* Of a rank, the fractions and the count. The first value stays, so that a bad fraction is seen. */
static int needs_rank(const struct call *call) {
    bool is_needed = call->arguments[0].integer == 1;
    if (!type_is_array(argument_type(call, FRACTION)))
        return return_integer(call, is_needed || is_beside(call, call->arguments[FRACTION]));
    struct array fractions = array_argument(call, FRACTION);
    for (uint32_t i = 0; i < fractions.count && !is_needed; i++)
        is_needed = is_beside(call, array_get(&fractions, i));
    PROPAGATE(effort_spend(fractions.count, call->err));
    return return_integer(call, is_needed);
}

static struct value value_at(const struct call *call, uint32_t place) {
    struct array values = array_argument(call, VALUES);
    uint32_t low = place;
    if (argument_count(call) > RANKS) {
        struct array ranks = array_argument(call, RANKS);
        low = 0;
        for (uint32_t high = ranks.count; low < high;) {
            uint32_t middle = low + (high - low) / 2;
            if (array_get(&ranks, middle).integer <= place)
                low = middle + 1;
            else
                high = middle;
        }
    }
    return low < values.count ? array_get(&values, low) : NULL_VALUE;
}

static int find_percentile(const struct call *call, double fraction, struct value *out) {
    if (!(fraction >= 0 && fraction <= 1))
        return FAIL(call->err, SQLSTATE_NUMERIC_OUT_OF_RANGE,
                    "percentile value %g is not between 0 and 1", fraction);
    struct array values = array_argument(call, VALUES);
    uint32_t count =
        argument_count(call) > COUNT ? (uint32_t)call->arguments[COUNT].integer : values.count;
    double place = place_of(call, fraction, MAX(count, 1));
    *out = value_at(call, (uint32_t)place);
    if (out->is_null || place == floor(place))
        return 0;
    struct value high = value_at(call, (uint32_t)place + 1);
    return interpolate(values.type, out, &high, place - floor(place), call->err);
}

static int percentile(const struct call *call) {
    return find_percentile(call, call->arguments[1].real, call->result);
}

static int percentiles(const struct call *call) {
    struct array fractions = array_argument(call, 1);
    struct array_builder results = {.type = type_scalar(argument_type(call, 0)),
                                    .lower = fractions.lower};
    int rc = 0;
    for (uint32_t i = 0; i < fractions.count && rc == 0; i++) {
        struct value value = array_get(&fractions, i);
        if (!value.is_null)
            rc = find_percentile(call, value.real, &value);
        array_add(&results, &value);
    }
    return return_array(call, rc, &results);
}

#define PERCENTILE_AT(name, array, fraction, result, scalar, is_continuous)                 \
    FUNCTION_2(name " of", array, fraction, result, scalar, .variant = is_continuous),      \
        FUNCTION_N(name " of", (TYPE_##array, TYPE_##fraction, TYPE_INT8_ARRAY, TYPE_INT8), \
                   result, scalar, .variant = is_continuous)
#define PERCENTILE(name, array, element, is_continuous)                     \
    PERCENTILE_AT(name, array, FLOAT8, element, percentile, is_continuous), \
        PERCENTILE_AT(name, array, FLOAT8_ARRAY, array, percentiles, is_continuous)
#define NEEDS(name, is_continuous)                                                             \
    FUNCTION_3(name " needs", INT8, FLOAT8, INT8, BOOL, needs_rank, .variant = is_continuous), \
        FUNCTION_3(name " needs", INT8, FLOAT8_ARRAY, INT8, BOOL, needs_rank,                  \
                   .variant = is_continuous)

const struct function ordered_set_functions[] = {
    FUNCTION_1("mode of", ANY_ARRAY, ANY_ELEMENT, mode),
    PERCENTILE("percentile_disc", ANY_ARRAY, ANY_ELEMENT, false),
    PERCENTILE("percentile_cont", FLOAT8_ARRAY, FLOAT8, true),
    PERCENTILE("percentile_cont", INTERVAL_ARRAY, INTERVAL, true),
    NEEDS("percentile_disc", false),
    NEEDS("percentile_cont", true),
    END_OF_PART,
};
