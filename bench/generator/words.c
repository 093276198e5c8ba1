#include "bench/generator/words.h"

#include <string.h>

#include "base/memory.h"

#define MAX_SENTENCE_BYTES 256
#define WORDS(...) \
    { (const char *const[]){__VA_ARGS__}, ARRAY_COUNT(((const char *[]){__VA_ARGS__})) }

const char *const region_names[] = {"AFRICA", "AMERICA", "ASIA", "EUROPE", "MIDDLE EAST"};

const struct nation nations[] = {
    {"ALGERIA", 0},       {"ARGENTINA", 1}, {"BRAZIL", 1}, {"CANADA", 1},
    {"EGYPT", 4},         {"ETHIOPIA", 0},  {"FRANCE", 3}, {"GERMANY", 3},
    {"INDIA", 2},         {"INDONESIA", 2}, {"IRAN", 4},   {"IRAQ", 4},
    {"JAPAN", 2},         {"JORDAN", 4},    {"KENYA", 0},  {"MOROCCO", 0},
    {"MOZAMBIQUE", 0},    {"PERU", 1},      {"CHINA", 2},  {"ROMANIA", 3},
    {"SAUDI ARABIA", 4},  {"VIETNAM", 2},   {"RUSSIA", 3}, {"UNITED KINGDOM", 3},
    {"UNITED STATES", 1},
};

const struct words colours = WORDS(
    "almond", "antique", "aquamarine", "azure", "beige", "bisque", "black", "blanched", "blue",
    "blush", "brown", "burlywood", "burnished", "chartreuse", "chiffon", "chocolate", "coral",
    "cornflower", "cornsilk", "cream", "cyan", "dark", "deep", "dim", "dodger", "drab", "firebrick",
    "floral", "forest", "frosted", "gainsboro", "ghost", "goldenrod", "green", "grey", "honeydew",
    "hot", "indian", "ivory", "khaki", "lace", "lavender", "lawn", "lemon", "light", "lime",
    "linen", "magenta", "maroon", "medium", "metallic", "midnight", "mint", "misty", "moccasin",
    "navajo", "navy", "olive", "orange", "orchid", "pale", "papaya", "peach", "peru", "pink",
    "plum", "powder", "puff", "purple", "red", "rose", "rosy", "royal", "saddle", "salmon", "sandy",
    "seashell", "sienna", "sky", "slate", "smoke", "snow", "spring", "steel", "tan", "thistle",
    "tomato", "turquoise", "violet", "wheat", "white", "yellow");
const struct words type_sizes = WORDS("STANDARD", "SMALL", "MEDIUM", "LARGE", "ECONOMY", "PROMO");
const struct words type_finishes = WORDS("ANODIZED", "BURNISHED", "PLATED", "POLISHED", "BRUSHED");
const struct words type_metals = WORDS("TIN", "NICKEL", "BRASS", "STEEL", "COPPER");
const struct words container_sizes = WORDS("SM", "LG", "MED", "JUMBO", "WRAP");
const struct words container_kinds =
    WORDS("CASE", "BOX", "BAG", "JAR", "PKG", "PACK", "CAN", "DRUM");
const struct words market_segments =
    WORDS("AUTOMOBILE", "BUILDING", "FURNITURE", "MACHINERY", "HOUSEHOLD");
const struct words order_priorities =
    WORDS("1-URGENT", "2-HIGH", "3-MEDIUM", "4-NOT SPECIFIED", "5-LOW");
const struct words ship_instructions =
    WORDS("DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN");
const struct words ship_modes = WORDS("REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB");

/* The first four adjectives and nouns are those that the benchmark's queries look for. */
static const struct words adjectives =
    WORDS("special", "pending", "unusual", "express", "heavy", "fragile", "overdue", "sealed",
          "spare", "damp", "foreign", "weekly", "prepaid", "mislaid");
static const struct words nouns =
    WORDS("packages", "requests", "accounts", "deposits", "crates", "pallets", "invoices", "barges",
          "ledgers", "samples", "refunds", "drivers", "cranes", "permits");
static const struct words verbs =
    WORDS("wait", "arrive", "gather", "travel", "vanish", "return", "settle", "drift", "queue",
          "rattle", "linger", "pile up", "cross", "depart", "remain", "surface");
static const struct words adverbs =
    WORDS("early", "twice", "seldom", "overnight", "again", "safely", "abroad", "today", "briefly",
          "as agreed", "in bulk", "unseen");
static const struct words prepositions =
    WORDS("behind", "near", "without", "before", "among", "under", "beyond", "with", "despite");
static const struct words endings = WORDS(".", ".", ".", ";", ",", "!", "?", ":");

char *prose_make(uint64_t seed) {
    static const struct words *const sentence[] = {&adjectives,   &nouns,      &verbs, &adverbs,
                                                   &prepositions, &adjectives, &nouns};
    struct random random = {seed};
    char *prose = NEW_ARRAY(char, PROSE_BYTES + MAX_SENTENCE_BYTES);
    for (char *next = prose; next < prose + PROSE_BYTES;) {
        for (size_t i = 0; i < ARRAY_COUNT(sentence); i++)
            next = stpcpy(stpcpy(next, " "), words_pick(sentence[i], &random));
        next = stpcpy(next, words_pick(&endings, &random));
    }
    return prose;
}
