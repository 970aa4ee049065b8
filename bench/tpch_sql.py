"""The 22 queries of TPC-H in SQL, with the specification's validation parameters.

Ties in an order are broken by further columns, so that each query has one answer.
"""

REVENUE = "l_extendedprice * (1 - l_discount)"


def _within(column: str, start: str, end: str) -> str:
    return f"{column} >= date '{start}' and {column} < date '{end}'"


def _q19_case(brand: int, size: str, boxes: str, quantity: int, most_size: int) -> str:
    containers = ", ".join(f"'{size} {box}'" for box in boxes.split())
    return f"""(p_brand = 'Brand#{brand}' and p_container in ({containers})
        and l_quantity between {quantity} and {quantity + 10}
        and p_size between 1 and {most_size})"""


_CODES = "substring(c_phone, 1, 2) in ('13', '31', '23', '29', '30', '18', '17')"
_GERMAN_STOCK = """partsupp, supplier, nation
    where ps_suppkey = s_suppkey and s_nationkey = n_nationkey and n_name = 'GERMANY'"""
_IN_EUROPE = """p_partkey = ps_partkey and s_suppkey = ps_suppkey and s_nationkey = n_nationkey
    and n_regionkey = r_regionkey and r_name = 'EUROPE'"""

QUERIES = {
    1: f"""
        select l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice), sum({REVENUE}),
            sum({REVENUE} * (1 + l_tax)), avg(l_quantity), avg(l_extendedprice), avg(l_discount),
            count(*)
        from lineitem where l_shipdate <= date '1998-09-02' group by 1, 2 order by 1, 2""",
    2: f"""
        select s_acctbal, s_name, n_name, p_partkey, p_mfgr, s_address, s_phone, s_comment
        from part, supplier, partsupp, nation, region
        where {_IN_EUROPE} and p_size = 15 and p_type like '%BRASS' and ps_supplycost = (
            select min(ps_supplycost) from partsupp, supplier, nation, region where {_IN_EUROPE})
        order by 1 desc, 3, 2, 4 limit 100""",
    3: f"""
        select l_orderkey, sum({REVENUE}), o_orderdate, o_shippriority
        from customer, orders, lineitem
        where c_mktsegment = 'BUILDING' and c_custkey = o_custkey and l_orderkey = o_orderkey
            and o_orderdate < date '1995-03-15' and l_shipdate > date '1995-03-15'
        group by 1, 3, 4 order by 2 desc, 3, 1 limit 10""",
    4: f"""
        select o_orderpriority, count(*) from orders
        where {_within("o_orderdate", "1993-07-01", "1993-10-01")} and exists (
            select * from lineitem where l_orderkey = o_orderkey and l_commitdate < l_receiptdate)
        group by 1 order by 1""",
    5: f"""
        select n_name, sum({REVENUE}) from customer, orders, lineitem, supplier, nation, region
        where c_custkey = o_custkey and l_orderkey = o_orderkey and l_suppkey = s_suppkey
            and c_nationkey = s_nationkey and s_nationkey = n_nationkey
            and n_regionkey = r_regionkey and r_name = 'ASIA'
            and {_within("o_orderdate", "1994-01-01", "1995-01-01")}
        group by 1 order by 2 desc""",
    6: f"""
        select sum(l_extendedprice * l_discount) from lineitem
        where {_within("l_shipdate", "1994-01-01", "1995-01-01")}
            and l_discount between 0.05 and 0.07 and l_quantity < 24""",
    7: f"""
        select n1.n_name, n2.n_name, year(l_shipdate), sum({REVENUE})
        from supplier, lineitem, orders, customer, nation n1, nation n2
        where s_suppkey = l_suppkey and o_orderkey = l_orderkey and c_custkey = o_custkey
            and s_nationkey = n1.n_nationkey and c_nationkey = n2.n_nationkey
            and (n1.n_name = 'FRANCE' and n2.n_name = 'GERMANY'
                or n1.n_name = 'GERMANY' and n2.n_name = 'FRANCE')
            and l_shipdate between date '1995-01-01' and date '1996-12-31'
        group by 1, 2, 3 order by 1, 2, 3""",
    8: f"""
        select year(o_orderdate),
            sum(case when n2.n_name = 'BRAZIL' then {REVENUE} else 0 end) / sum({REVENUE})
        from part, supplier, lineitem, orders, customer, nation n1, nation n2, region
        where p_partkey = l_partkey and s_suppkey = l_suppkey and l_orderkey = o_orderkey
            and o_custkey = c_custkey and c_nationkey = n1.n_nationkey
            and n1.n_regionkey = r_regionkey and r_name = 'AMERICA' and s_nationkey = n2.n_nationkey
            and o_orderdate between date '1995-01-01' and date '1996-12-31'
            and p_type = 'ECONOMY ANODIZED STEEL'
        group by 1 order by 1""",
    9: f"""
        select n_name, year(o_orderdate), sum({REVENUE} - ps_supplycost * l_quantity)
        from part, supplier, lineitem, partsupp, orders, nation
        where s_suppkey = l_suppkey and ps_suppkey = l_suppkey and ps_partkey = l_partkey
            and p_partkey = l_partkey and o_orderkey = l_orderkey and s_nationkey = n_nationkey
            and p_name like '%green%'
        group by 1, 2 order by 1, 2 desc""",
    10: f"""
        select c_custkey, c_name, sum({REVENUE}), c_acctbal, n_name, c_address, c_phone, c_comment
        from customer, orders, lineitem, nation
        where c_custkey = o_custkey and l_orderkey = o_orderkey and c_nationkey = n_nationkey
            and {_within("o_orderdate", "1993-10-01", "1994-01-01")} and l_returnflag = 'R'
        group by all order by 3 desc, 1 limit 20""",
    11: f"""
        select ps_partkey, sum(ps_supplycost * ps_availqty) as worth from {_GERMAN_STOCK}
        group by 1 having worth > (
            select sum(ps_supplycost * ps_availqty) * 0.0001 / {{scale}} from {_GERMAN_STOCK})
        order by 2 desc, 1""",
    12: f"""
        select l_shipmode,
            sum(case when o_orderpriority in ('1-URGENT', '2-HIGH') then 1 else 0 end),
            sum(case when o_orderpriority not in ('1-URGENT', '2-HIGH') then 1 else 0 end)
        from orders, lineitem
        where o_orderkey = l_orderkey and l_shipmode in ('MAIL', 'SHIP')
            and l_commitdate < l_receiptdate and l_shipdate < l_commitdate
            and {_within("l_receiptdate", "1994-01-01", "1995-01-01")}
        group by 1 order by 1""",
    13: """
        select placed, count(*) from (
            select count(o_orderkey) as placed from customer left join orders
                on c_custkey = o_custkey and o_comment not like '%special%requests%'
            group by c_custkey)
        group by 1 order by 2 desc, 1 desc""",
    14: f"""
        select 100 * sum(case when p_type like 'PROMO%' then {REVENUE} else 0 end) / sum({REVENUE})
        from lineitem, part
        where l_partkey = p_partkey and {_within("l_shipdate", "1995-09-01", "1995-10-01")}""",
    15: f"""
        with revenue as (
            select l_suppkey, sum({REVENUE}) as total from lineitem
            where {_within("l_shipdate", "1996-01-01", "1996-04-01")} group by 1)
        select s_suppkey, s_name, s_address, s_phone, total from supplier, revenue
        where s_suppkey = l_suppkey and total = (select max(total) from revenue) order by 1""",
    16: """
        select p_brand, p_type, p_size, count(distinct ps_suppkey) from partsupp, part
        where p_partkey = ps_partkey and p_brand <> 'Brand#45'
            and p_type not like 'MEDIUM POLISHED%' and p_size in (49, 14, 23, 45, 19, 3, 36, 9)
            and ps_suppkey not in (
                select s_suppkey from supplier where s_comment like '%Customer%Complaints%')
        group by 1, 2, 3 order by 4 desc, 1, 2, 3""",
    17: """
        select sum(l_extendedprice) / 7 from lineitem, part
        where p_partkey = l_partkey and p_brand = 'Brand#23' and p_container = 'MED BOX'
            and l_quantity < (
                select 0.2 * avg(l_quantity) from lineitem where l_partkey = p_partkey)""",
    18: """
        select c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, sum(l_quantity)
        from customer, orders, lineitem
        where c_custkey = o_custkey and o_orderkey = l_orderkey and o_orderkey in (
            select l_orderkey from lineitem group by 1 having sum(l_quantity) > 300)
        group by all order by 5 desc, 4, 3 limit 100""",
    19: f"""
        select sum({REVENUE}) from lineitem, part
        where p_partkey = l_partkey and l_shipmode in ('AIR', 'AIR REG')
            and l_shipinstruct = 'DELIVER IN PERSON'
            and ({_q19_case(12, "SM", "CASE BOX PACK PKG", 1, 5)}
                or {_q19_case(23, "MED", "BAG BOX PKG PACK", 10, 10)}
                or {_q19_case(34, "LG", "CASE BOX PACK PKG", 20, 15)})""",
    20: f"""
        select s_name, s_address from supplier, nation
        where s_nationkey = n_nationkey and n_name = 'CANADA' and s_suppkey in (
            select ps_suppkey from partsupp
            where ps_partkey in (select p_partkey from part where p_name like 'forest%')
                and ps_availqty > (
                    select 0.5 * sum(l_quantity) from lineitem
                    where l_partkey = ps_partkey and l_suppkey = ps_suppkey
                        and {_within("l_shipdate", "1994-01-01", "1995-01-01")}))
        order by 1""",
    21: """
        select s_name, count(*) from supplier, lineitem l1, orders, nation
        where s_suppkey = l1.l_suppkey and o_orderkey = l1.l_orderkey and o_orderstatus = 'F'
            and l1.l_receiptdate > l1.l_commitdate
            and s_nationkey = n_nationkey and n_name = 'SAUDI ARABIA'
            and exists (select * from lineitem l2
                where l2.l_orderkey = l1.l_orderkey and l2.l_suppkey <> l1.l_suppkey)
            and not exists (select * from lineitem l3
                where l3.l_orderkey = l1.l_orderkey and l3.l_suppkey <> l1.l_suppkey
                    and l3.l_receiptdate > l3.l_commitdate)
        group by 1 order by 2 desc, 1 limit 100""",
    22: f"""
        select substring(c_phone, 1, 2), count(*), sum(c_acctbal) from customer
        where {_CODES}
            and c_acctbal > (select avg(c_acctbal) from customer where c_acctbal > 0 and {_CODES})
            and not exists (select * from orders where o_custkey = c_custkey)
        group by 1 order by 1""",
}
