"""Forms of expressions and aggregates that pass through arrays, JSON, zones, patterns and the like.

They are written as in expressions.py. Floats stay exact, so that their sums do.
"""
from schema import Kind

TIME_ZONES = ("UTC", "America/New_York", "Australia/Lord_Howe", "Asia/Kolkata")

FUNCTION_FORMS = {
    Kind.BOOL: (
        "{TEXT} ~ '^[a-c]+\\d*$'", "{TEXT} !~* 'B.?'", "{TEXT} SIMILAR TO '(a|long)%'",
        "starts_with({TEXT}, {TEXT})", "{INT} = ANY (ARRAY[{INT}, {INT}])",
        "{DATE} < ALL (ARRAY[{DATE}, {DATE}])", "{TEXT} LIKE ANY (ARRAY[{TEXT}::text, 'a%'])",
        "ARRAY[{INT}::int8, {INT}] && ARRAY[{INT}::int8]", "({INT}, {TEXT}) < ({INT}, {TEXT})",
        "jsonb_build_object('a', {INT}, 'b', {BOOL}) @> jsonb_build_object('a', {INT})",
        "({DATE}, {DATE}) OVERLAPS ({DATE}, {DATE})", "{TIMESTAMP}::time >= time '12:00'",
        "{TIMESTAMP}::timestamptz < {DATE}", "md5({TEXT})::uuid < md5({TEXT})::uuid",
    ),
    Kind.INT: (
        "regexp_count({TEXT}, '[aeo]')", "strpos({TEXT}, {TEXT})", "octet_length({TEXT})",
        "ascii({TEXT})", "cardinality(string_to_array({TEXT}, ' '))", "gcd({INT}::int8, {INT})",
        "array_position(ARRAY[{INT}::int8, {INT}], {INT}::int8)", "{INT} & {INT}",
        "(ARRAY[{INT}, {INT}])[({INT} % 3)::int]", "width_bucket({NUMERIC}, -5, 20, 7)",
        "(jsonb_build_array({INT}, {TEXT}) ->> 0)::int8", "num_nulls({INT}, {DATE})",
        "length(convert_to({TEXT}, 'UTF8') || '\\x00')",
    ),
    Kind.NUMERIC: (
        "extract(epoch FROM {TIMESTAMP}::timestamptz)", "extract(week FROM {DATE})",
        "extract(day FROM age({TIMESTAMP}, {DATE}::timestamp))",
        "sqrt(abs({NUMERIC})::numeric(40, 2))",
        "extract(epoch FROM {TIMESTAMP} - {DATE})", "trunc({NUMERIC}, -1)", "sign({NUMERIC})",
        "round(ln(abs({NUMERIC}) + 1), 6)", "round(sin({FLOAT})::numeric, 6)",
        "(to_jsonb({NUMERIC}))::numeric", "div({NUMERIC}, 0.75)",
    ),
    Kind.FLOAT: ("round({FLOAT})", "date_part('hour', {TIMESTAMP} AT TIME ZONE 'Asia/Tokyo')"),
    Kind.TEXT: (
        "regexp_replace({TEXT}, '(.)[ab ]', '<\\1>', 'g')", "substring({TEXT} FROM '[0-9]+')",
        "split_part({TEXT}, ' ', 2)", "initcap({TEXT})", "lpad({TEXT}, 5, 'é')", "reverse({TEXT})",
        "left({TEXT}, ({INT} % 5)::int)", "translate({TEXT}, 'abé', 'Éx')",
        "concat_ws('-', {INT}, {DATE}, {BOOL})", "format('%s|%L', {INT}, {TEXT}::text)",
        "to_char({TIMESTAMP}, 'Dy FMDD Mon YYYY HH12 AM')", "to_char({DATE}, 'IYYY-IW Q TZ')",
        "to_char({NUMERIC}, 'FM9,990.00')", "to_char({INT}, 'S0999')",
        "{TIMESTAMP}::timestamptz::text",
        "ARRAY[{TEXT}::text, NULL]::text",
        "jsonb_build_object('k', {TEXT}::text, 'd', {DATE})::text",
        "({INT}, {TEXT}::text)::text", "encode(convert_to({TEXT}, 'UTF8'), 'base64')",
        "justify_hours({TIMESTAMP} - {TIMESTAMP})::text",
    ),
    Kind.DATE: (
        "to_date(to_char({DATE}, 'DD/MM/YYYY'), 'DD/MM/YYYY')", "date_trunc('week', {DATE})::date",
        "make_date(2000, 2, 1 + abs({INT} % 28)::int)",
    ),
    Kind.TIMESTAMP: (
        "({TIMESTAMP}::timestamptz + interval '100 days')::timestamp", "{DATE} + {TIMESTAMP}::time",
        "{TIMESTAMP}::timestamptz AT TIME ZONE 'Europe/Berlin'",
        "date_bin('7 hours', {TIMESTAMP}, timestamp '2000-01-01')",
        "{TIMESTAMP} + make_interval(days => ({INT} % 40)::int)",
    ),
}

# Each hole of an aggregate's form is filled once, and then stands wherever it is named.
AGGREGATE_FORMS = {
    Kind.BOOL: ("every({BOOL})", "mode() WITHIN GROUP (ORDER BY {BOOL})"),
    Kind.INT: ("count(DISTINCT ({INT}, {NUMERIC}))", "bit_xor({INT})", "regr_count({INT}, {FLOAT})",
               "mode() WITHIN GROUP (ORDER BY {INT} DESC)",
               "cardinality(array_agg(DISTINCT {DATE}))",
               "jsonb_array_length(jsonb_agg({TEXT}))"),
    Kind.NUMERIC: ("round(variance({NUMERIC}), 6)", "round(stddev_pop({INT}), 6)",
                   "round(corr({INT}, {FLOAT})::numeric, 3)",
                   "percentile_disc(0.3) WITHIN GROUP (ORDER BY {NUMERIC})"),
    Kind.FLOAT: ("percentile_cont(0.5) WITHIN GROUP (ORDER BY {INT})",),
    Kind.TEXT: ("md5(string_agg({TEXT}::text, ',' ORDER BY {TEXT}::text DESC))",
                "(array_agg({INT} ORDER BY {DATE}, {INT}))[1:3]::text"),
    Kind.DATE: ("percentile_disc(0.9) WITHIN GROUP (ORDER BY {DATE})",),
    Kind.TIMESTAMP: ("(array_agg({TIMESTAMP} ORDER BY {TIMESTAMP} NULLS FIRST))[2]",),
}
