"""What real clients learn from the catalog, by their own queries."""

import subprocess
import warnings
from urllib.parse import urlsplit

import sqlalchemy

from harness import PATIENCE_SECONDS, ROOT, SystemTest

SCHEMA = """
    CREATE SCHEMA shop;
    CREATE TABLE customer (id serial PRIMARY KEY, name varchar(40) NOT NULL UNIQUE);
    CREATE TABLE shop.sale (id bigint, "order" smallint, total numeric(10, 2) DEFAULT 0,
        customer int REFERENCES customer ON DELETE CASCADE, PRIMARY KEY (id, "order"),
        CHECK (total >= 0));
    CREATE INDEX by_customer ON shop.sale (customer, total DESC);
    CREATE VIEW names AS SELECT name FROM customer;
    COMMENT ON TABLE customer IS 'people';
    CREATE ROLE staff;
    GRANT SELECT, INSERT ON customer TO staff"""

DESCRIPTIONS = {
    r"\d shop.sale": [
        "total|numeric(10,2)|||0", '"sale_pkey" PRIMARY KEY, btree (id, "order")',
        '"by_customer" btree (customer, total DESC)', "CHECK (total >= 0)",
        "FOREIGN KEY (customer) REFERENCES customer(id) ON DELETE CASCADE"],
    r"\d+ customer": ["nextval('customer_id_seq'::regclass)", "UNIQUE CONSTRAINT, btree (name)",
                      'TABLE "shop.sale" CONSTRAINT "sale_customer_fkey"'],
    r"\d customer_id_seq": ["Owned by: public.customer.id"],
    r"\d+ names": ["SELECT name FROM customer"],
    r"\dt+": ["public|customer|table|omega|permanent|heap|", "|people"],
    r"\di shop.*": ["shop|by_customer|index|omega|sale"],
    r"\dn": ["shop|omega"],
    r"\du": ["staff|Cannot login|{}", "omega|Superuser"],
    r"\dp customer": ["staff=ar/omega"],
    r"\df+ lower": ["pg_catalog|lower|text|text|func"],
    r"\dT int4": ["pg_catalog|integer"],
    r"\l+": ["omega|omega|UTF8"],
    r"\db+": ["pg_default|omega"],
    **{command: ["(0 rows)"] for command in r"\dx \dy \des \det \dRp \dRs \dX \dD \dl".split()},
}


class Clients(SystemTest):
    shape = "2x1"

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.system.query(SCHEMA)
        cls.url = cls.system.modules()[-1].url

    def run_client(self, *words):
        done = subprocess.run(words, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def test_psql_describes(self):
        for command, parts in DESCRIPTIONS.items():
            shown = self.run_client("psql", "-XA", self.url, "-c", command)
            for part in parts:
                self.assertIn(part, shown, command)

    def test_sqlalchemy_reflects(self):
        self.enterContext(warnings.catch_warnings())
        warnings.simplefilter("error", sqlalchemy.exc.SAWarning)
        engine = sqlalchemy.create_engine(self.url)
        self.addCleanup(engine.dispose)
        sale = sqlalchemy.Table("sale", sqlalchemy.MetaData(), schema="shop", autoload_with=engine)
        self.assertEqual([(each.name, str(each.type), each.nullable) for each in sale.columns],
                         [("id", "BIGINT", False), ("order", "SMALLINT", False),
                          ("total", "NUMERIC(10, 2)", True), ("customer", "INTEGER", True)])
        self.assertEqual(sale.primary_key.columns.keys(), ["id", "order"])
        self.assertEqual([index.name for index in sale.indexes], ["by_customer"])
        [key] = sale.foreign_keys
        self.assertEqual((key.ondelete, key.column.table.comment), ("CASCADE", "people"))

    def test_jdbc_reads_metadata(self):
        url = urlsplit(self.url)
        shown = self.run_client(
            "java", "-XX:TieredStopAtLevel=1", "-cp", "/usr/share/java/postgresql.jar",
            ROOT / "tests/e2e/Metadata.java", f"jdbc:postgresql://{url.hostname}:{url.port}/omega",
            self.system.dir / "password")
        self.assertEqual(shown.splitlines(), [
            "tables customer/TABLE names/VIEW",
            "columns id/serial/10 name/varchar/40",
            "primary id/1 order/2",
            "imported customer/id/customer",
            "indexes sale_pkey/id/A sale_pkey/order/A by_customer/customer/A by_customer/total/D",
            "keywords true",
            "result customer/true", "result customer/true"])
