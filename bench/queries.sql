-- What `omega bench tpch` runs by default. Each query starts at a line that names it. They are our
-- own, and every ORDER BY that has a LIMIT is total, so that answers can be compared.

-- name: monthly_revenue
SELECT extract(year FROM l_shipdate) AS year, extract(month FROM l_shipdate) AS month,
       sum(l_extendedprice * (1 - l_discount)) AS revenue, avg(l_quantity) AS quantity
FROM lineitem
GROUP BY 1, 2
ORDER BY 1, 2;

-- name: delays_by_priority
SELECT o_orderpriority, count(*) AS late_lines, avg(l_receiptdate - l_commitdate) AS days_late
FROM orders JOIN lineitem ON l_orderkey = o_orderkey
WHERE l_receiptdate > l_commitdate + 14
GROUP BY o_orderpriority
ORDER BY o_orderpriority;

-- name: best_customers
SELECT c_custkey, c_name, n_name, sum(o_totalprice) AS spent
FROM customer
JOIN orders ON o_custkey = c_custkey
JOIN nation ON n_nationkey = c_nationkey
GROUP BY c_custkey, c_name, n_name
ORDER BY spent DESC, c_custkey
LIMIT 20;

-- name: brand_margins
SELECT p_brand, sum(l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity) AS margin
FROM lineitem
JOIN part ON p_partkey = l_partkey
JOIN partsupp ON ps_partkey = l_partkey AND ps_suppkey = l_suppkey
WHERE p_size <= 25
GROUP BY p_brand
ORDER BY margin DESC, p_brand;

-- name: trade_between_regions
SELECT sold.r_name AS seller, bought.r_name AS buyer, sum(l_extendedprice) AS volume
FROM lineitem
JOIN orders ON o_orderkey = l_orderkey
JOIN customer ON c_custkey = o_custkey
JOIN nation home ON home.n_nationkey = c_nationkey
JOIN region bought ON bought.r_regionkey = home.n_regionkey
JOIN supplier ON s_suppkey = l_suppkey
JOIN nation origin ON origin.n_nationkey = s_nationkey
JOIN region sold ON sold.r_regionkey = origin.n_regionkey
WHERE l_shipmode IN ('AIR', 'SHIP')
GROUP BY 1, 2
ORDER BY 1, 2;

-- name: orders_never_returned
SELECT o_orderstatus, count(*) AS orders, sum(o_totalprice) AS value
FROM orders
WHERE NOT EXISTS (SELECT 1 FROM lineitem WHERE l_orderkey = o_orderkey AND l_returnflag = 'R')
GROUP BY o_orderstatus
ORDER BY o_orderstatus;

-- name: parts_without_rush_sales
SELECT p_mfgr, count(*) AS parts, count(rushed.l_partkey) AS rushed_parts
FROM part
LEFT JOIN (SELECT DISTINCT l_partkey FROM lineitem WHERE l_shipmode = 'AIR' AND l_quantity > 45)
    AS rushed ON rushed.l_partkey = p_partkey
GROUP BY p_mfgr
ORDER BY p_mfgr;

-- name: unusually_large_orders
SELECT c_mktsegment, count(*) AS orders
FROM orders big JOIN customer ON c_custkey = big.o_custkey
WHERE big.o_totalprice > 2 * (SELECT avg(o_totalprice) FROM orders WHERE o_custkey = big.o_custkey)
GROUP BY c_mktsegment
ORDER BY c_mktsegment;

-- name: widest_ranges
SELECT l_suppkey, count(DISTINCT l_partkey) AS parts
FROM lineitem
WHERE l_discount >= 0.05
GROUP BY l_suppkey
ORDER BY parts DESC, l_suppkey
LIMIT 10;

-- name: largest_orders
WITH sizes AS (SELECT l_orderkey, count(*) AS lines, sum(l_quantity) AS items
               FROM lineitem GROUP BY l_orderkey)
SELECT o_orderkey, o_orderdate, lines, items
FROM sizes JOIN orders ON o_orderkey = l_orderkey
ORDER BY items DESC, o_orderkey
LIMIT 10;
