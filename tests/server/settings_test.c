#include "server/settings.h"

#include "tests/support/unit.h"

static const struct {
    const char *name, *given;
    const char *expected; /* As it is shown, or the SQLSTATE of its refusal. */
} values[] = {
    {"statement_timeout", "1500", "1500ms"},
    {"statement_timeout", "120 s", "2min"},
    {"statement_timeout", "1.5h", "90min"},
    {"statement_timeout", "0", "0"},
    {"statement_timeout", "-1", SQLSTATE_INVALID_PARAMETER},
    {"statement_timeout", "nan", SQLSTATE_INVALID_PARAMETER},
    {"statement_timeout", "30d", SQLSTATE_INVALID_PARAMETER},
    {"statement_timeout", "5 weeks", SQLSTATE_INVALID_PARAMETER},
    {"statement_timeout", "", SQLSTATE_INVALID_PARAMETER},
    {"OMEGA.SIMD", "False", "off"},
    {"omega.work_stealing", "forced", "forced"},
    {"omega.work_stealing", "sometimes", SQLSTATE_INVALID_PARAMETER},
    {"client_encoding", "utf-8", "UTF8"},
    {"client_encoding", "LATIN1", SQLSTATE_UNSUPPORTED},
    {"datestyle", "iso,mdy", "ISO, MDY"},
    {"datestyle", "German", SQLSTATE_UNSUPPORTED},
    {"extra_float_digits", "-1", SQLSTATE_UNSUPPORTED},
    {"server_version", "16", SQLSTATE_CANNOT_CHANGE_SETTING},
    {"role", "omega", SQLSTATE_CANNOT_CHANGE_SETTING},
    {"app.tenant", "north", "north"},
    {"omega.simdd", "on", SQLSTATE_UNDEFINED_OBJECT},
    {"no_such_thing", "1", SQLSTATE_UNDEFINED_OBJECT},
};

TEST_EACH(a_value_is_shown_as_postgresql_shows_it_or_refused, ARRAY_COUNT(values)) {
    struct connection_settings settings;
    connection_settings_init(&settings);
    struct error err;
    enum setting_id id;
    bool is_set =
        connection_settings_find(&settings, values[_i].name, true, &id, &err) == 0 &&
        connection_settings_set(&settings, id, values[_i].given, SCOPE_CONNECTION, &err) == 0;
    ck_assert_str_eq(is_set ? setting(&settings, id)->text : err.sqlstate, values[_i].expected);
    connection_settings_release(&settings);
}

static void set_name(struct connection_settings *settings, const char *name,
                     enum setting_scope scope) {
    struct error err;
    EXPECT_OK(connection_settings_set(settings, SETTING_APPLICATION_NAME, name, scope, &err));
}

#define EXPECT_NAME(settings, name) \
    ck_assert_str_eq(setting(settings, SETTING_APPLICATION_NAME)->text, name)

TEST(changes_follow_their_transaction) {
    struct connection_settings settings;
    connection_settings_init(&settings);
    set_name(&settings, "start", SCOPE_DEFAULT);
    set_name(&settings, "kept", SCOPE_CONNECTION);
    set_name(&settings, "local", SCOPE_TRANSACTION);
    uint32_t savepoint = settings.undo_log.count;
    set_name(&settings, "undone", SCOPE_CONNECTION);
    connection_settings_rollback_to(&settings, savepoint);
    EXPECT_NAME(&settings, "local");
    connection_settings_commit(&settings);
    EXPECT_NAME(&settings, "kept");

    connection_settings_reset_all(&settings);
    EXPECT_NAME(&settings, "start");
    connection_settings_rollback_to(&settings, 0);
    EXPECT_NAME(&settings, "kept");
    connection_settings_release(&settings);
}

TEST(the_client_is_told_only_of_reported_settings_that_changed) {
    struct connection_settings settings;
    connection_settings_init(&settings);
    struct error err;
    enum setting_id id;
    while (connection_settings_next_unreported(&settings, &id))
        ck_assert_int_ne(id, SETTING_SIMD);

    EXPECT_OK(connection_settings_set(&settings, SETTING_SIMD, "off", SCOPE_CONNECTION, &err));
    EXPECT_OK(connection_settings_set(&settings, SETTING_TIME_ZONE, "utc", SCOPE_CONNECTION, &err));
    set_name(&settings, "new", SCOPE_CONNECTION);
    ck_assert(connection_settings_next_unreported(&settings, &id));
    ck_assert_int_eq(id, SETTING_APPLICATION_NAME);
    ck_assert(!connection_settings_next_unreported(&settings, &id));
    connection_settings_release(&settings);
}
