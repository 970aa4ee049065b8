"""The queries of tpch_sql.py for Polars. A parameter is named after the table that it takes."""

from datetime import date
from decimal import Decimal

import polars as pl
from polars import LazyFrame as Frame
from polars import col

REVENUE = col("l_extendedprice") * (1 - col("l_discount"))


def _within(column: str, start: date, end: date) -> pl.Expr:
    return col(column).is_between(start, end, closed="left")


def _join(left: Frame, right: Frame, left_on: str, right_on: str, how: str = "inner") -> Frame:
    return left.join(right, left_on=left_on.split(), right_on=right_on.split(), how=how)


def _in_region(nation: Frame, region: Frame, name: str) -> Frame:
    return _join(nation, region.filter(col("r_name") == name), "n_regionkey", "r_regionkey")


def _of_nation(supplier: Frame, nation: Frame, name: str) -> Frame:
    return _join(supplier, nation.filter(col("n_name") == name), "s_nationkey", "n_nationkey")


def _share(condition: pl.Expr) -> pl.Expr:
    part = pl.when(condition).then(REVENUE).otherwise(0).sum()
    return (part.cast(pl.Float64) / REVENUE.sum().cast(pl.Float64)).alias("share")


def q1(lineitem: Frame) -> Frame:
    return (
        lineitem.filter(col("l_shipdate") <= date(1998, 9, 2))
        .group_by("l_returnflag", "l_linestatus")
        .agg(
            col("l_quantity", "l_extendedprice").sum(),
            REVENUE.sum().alias("revenue"),
            (REVENUE * (1 + col("l_tax"))).sum().alias("charge"),
            col("l_quantity", "l_extendedprice", "l_discount").mean().name.prefix("mean_"),
            pl.len(),
        )
        .sort("l_returnflag", "l_linestatus")
    )


def q2(part: Frame, supplier: Frame, partsupp: Frame, nation: Frame, region: Frame) -> Frame:
    brass = part.filter(col("p_size") == 15, col("p_type").str.ends_with("BRASS"))
    european = _join(supplier, _in_region(nation, region, "EUROPE"), "s_nationkey", "n_nationkey")
    return (
        brass.pipe(_join, partsupp, "p_partkey", "ps_partkey")
        .pipe(_join, european, "ps_suppkey", "s_suppkey")
        .filter(col("ps_supplycost") == col("ps_supplycost").min().over("p_partkey"))
        .select(
            "s_acctbal", "s_name", "n_name", "p_partkey", "p_mfgr", "s_address", "s_phone",
            "s_comment",
        )
        .sort(-col("s_acctbal"), "n_name", "s_name", "p_partkey")
        .head(100)
    )  # fmt: skip


def q3(customer: Frame, orders: Frame, lineitem: Frame) -> Frame:
    day = date(1995, 3, 15)
    return (
        customer.filter(col("c_mktsegment") == "BUILDING")
        .pipe(_join, orders.filter(col("o_orderdate") < day), "c_custkey", "o_custkey")
        .pipe(_join, lineitem.filter(col("l_shipdate") > day), "o_orderkey", "l_orderkey")
        .group_by("o_orderkey", "o_orderdate", "o_shippriority")
        .agg(revenue=REVENUE.sum())
        .select("o_orderkey", "revenue", "o_orderdate", "o_shippriority")
        .sort(-col("revenue"), "o_orderdate", "o_orderkey")
        .head(10)
    )


def q4(orders: Frame, lineitem: Frame) -> Frame:
    late = lineitem.filter(col("l_commitdate") < col("l_receiptdate"))
    return (
        orders.filter(_within("o_orderdate", date(1993, 7, 1), date(1993, 10, 1)))
        .pipe(_join, late, "o_orderkey", "l_orderkey", "semi")
        .group_by("o_orderpriority")
        .len()
        .sort("o_orderpriority")
    )


def q5(
    customer: Frame, orders: Frame, lineitem: Frame, supplier: Frame, nation: Frame, region: Frame
) -> Frame:
    placed = orders.filter(_within("o_orderdate", date(1994, 1, 1), date(1995, 1, 1)))
    return (
        _in_region(nation, region, "ASIA")
        .pipe(_join, customer, "n_nationkey", "c_nationkey")
        .pipe(_join, placed, "c_custkey", "o_custkey")
        .pipe(_join, lineitem, "o_orderkey", "l_orderkey")
        .pipe(_join, supplier, "l_suppkey n_nationkey", "s_suppkey s_nationkey")
        .group_by("n_name")
        .agg(revenue=REVENUE.sum())
        .sort("revenue", descending=True)
    )


def q6(lineitem: Frame) -> Frame:
    return lineitem.filter(
        _within("l_shipdate", date(1994, 1, 1), date(1995, 1, 1)),
        col("l_discount").is_between(Decimal("0.05"), Decimal("0.07")),
        col("l_quantity") < 24,
    ).select((col("l_extendedprice") * col("l_discount")).sum())


def q7(supplier: Frame, lineitem: Frame, orders: Frame, customer: Frame, nation: Frame) -> Frame:
    both = nation.filter(col("n_name").is_in(["FRANCE", "GERMANY"]))
    sellers = _join(supplier, both.rename({"n_name": "seller"}), "s_nationkey", "n_nationkey")
    buyers = _join(customer, both.rename({"n_name": "buyer"}), "c_nationkey", "n_nationkey")
    return (
        lineitem.filter(col("l_shipdate").is_between(date(1995, 1, 1), date(1996, 12, 31)))
        .pipe(_join, sellers, "l_suppkey", "s_suppkey")
        .pipe(_join, _join(orders, buyers, "o_custkey", "c_custkey"), "l_orderkey", "o_orderkey")
        .filter(col("seller") != col("buyer"))
        .group_by("seller", "buyer", year=col("l_shipdate").dt.year())
        .agg(REVENUE.sum())
        .sort("seller", "buyer", "year")
    )


def q8(
    part: Frame, supplier: Frame, lineitem: Frame, orders: Frame, customer: Frame, nation: Frame,
    region: Frame,
) -> Frame:  # fmt: skip
    placed = orders.filter(col("o_orderdate").is_between(date(1995, 1, 1), date(1996, 12, 31)))
    american = _in_region(nation, region, "AMERICA").select("n_nationkey")
    return (
        part.filter(col("p_type") == "ECONOMY ANODIZED STEEL")
        .pipe(_join, lineitem, "p_partkey", "l_partkey")
        .pipe(_join, placed, "l_orderkey", "o_orderkey")
        .pipe(_join, customer, "o_custkey", "c_custkey")
        .pipe(_join, american, "c_nationkey", "n_nationkey")
        .pipe(_join, supplier, "l_suppkey", "s_suppkey")
        .pipe(_join, nation, "s_nationkey", "n_nationkey")
        .group_by(year=col("o_orderdate").dt.year())
        .agg(_share(col("n_name") == "BRAZIL"))
        .sort("year")
    )


def q9(
    part: Frame, supplier: Frame, lineitem: Frame, partsupp: Frame, orders: Frame, nation: Frame
) -> Frame:
    return (
        part.filter(col("p_name").str.contains("green"))
        .pipe(_join, partsupp, "p_partkey", "ps_partkey")
        .pipe(_join, supplier, "ps_suppkey", "s_suppkey")
        .pipe(_join, nation, "s_nationkey", "n_nationkey")
        .pipe(_join, lineitem, "p_partkey ps_suppkey", "l_partkey l_suppkey")
        .pipe(_join, orders, "l_orderkey", "o_orderkey")
        .group_by("n_name", year=col("o_orderdate").dt.year())
        .agg((REVENUE - col("ps_supplycost") * col("l_quantity")).sum())
        .sort("n_name", -col("year"))
    )


def q10(customer: Frame, orders: Frame, lineitem: Frame, nation: Frame) -> Frame:
    details = ["c_acctbal", "n_name", "c_address", "c_phone", "c_comment"]
    return (
        orders.filter(_within("o_orderdate", date(1993, 10, 1), date(1994, 1, 1)))
        .pipe(_join, lineitem.filter(col("l_returnflag") == "R"), "o_orderkey", "l_orderkey")
        .pipe(_join, customer, "o_custkey", "c_custkey")
        .pipe(_join, nation, "c_nationkey", "n_nationkey")
        .group_by("o_custkey", "c_name", *details)
        .agg(revenue=REVENUE.sum())
        .select("o_custkey", "c_name", "revenue", *details)
        .sort(-col("revenue"), "o_custkey")
        .head(20)
    )


def q11(partsupp: Frame, supplier: Frame, nation: Frame, scale: float) -> Frame:
    return (
        _join(partsupp, _of_nation(supplier, nation, "GERMANY"), "ps_suppkey", "s_suppkey")
        .group_by("ps_partkey")
        .agg(worth=(col("ps_supplycost") * col("ps_availqty")).sum())
        .filter(col("worth") > col("worth").sum().cast(pl.Float64) * (0.0001 / scale))
        .sort(-col("worth"), "ps_partkey")
    )


def q12(orders: Frame, lineitem: Frame) -> Frame:
    is_urgent = col("o_orderpriority").is_in(["1-URGENT", "2-HIGH"])
    return (
        lineitem.filter(
            col("l_shipmode").is_in(["MAIL", "SHIP"]),
            col("l_commitdate") < col("l_receiptdate"),
            col("l_shipdate") < col("l_commitdate"),
            _within("l_receiptdate", date(1994, 1, 1), date(1995, 1, 1)),
        )
        .pipe(_join, orders, "l_orderkey", "o_orderkey")
        .group_by("l_shipmode")
        .agg(high=is_urgent.sum(), low=(~is_urgent).sum())
        .sort("l_shipmode")
    )


def q13(customer: Frame, orders: Frame) -> Frame:
    ordinary = orders.filter(~col("o_comment").str.contains("(?s)special.*requests"))
    return (
        _join(customer, ordinary, "c_custkey", "o_custkey", "left")
        .group_by("c_custkey")
        .agg(placed=col("o_orderkey").count())
        .group_by("placed")
        .len()
        .sort("len", "placed", descending=True)
    )


def q14(lineitem: Frame, part: Frame) -> Frame:
    return (
        lineitem.filter(_within("l_shipdate", date(1995, 9, 1), date(1995, 10, 1)))
        .pipe(_join, part, "l_partkey", "p_partkey")
        .select(100 * _share(col("p_type").str.starts_with("PROMO")))
    )


def q15(supplier: Frame, lineitem: Frame) -> Frame:
    best = (
        lineitem.filter(_within("l_shipdate", date(1996, 1, 1), date(1996, 4, 1)))
        .group_by("l_suppkey")
        .agg(total=REVENUE.sum())
        .filter(col("total") == col("total").max())
    )
    return (
        _join(supplier, best, "s_suppkey", "l_suppkey")
        .select("s_suppkey", "s_name", "s_address", "s_phone", "total")
        .sort("s_suppkey")
    )


def q16(partsupp: Frame, part: Frame, supplier: Frame) -> Frame:
    blamed = supplier.filter(col("s_comment").str.contains("(?s)Customer.*Complaints"))
    return (
        part.filter(
            col("p_brand") != "Brand#45",
            ~col("p_type").str.starts_with("MEDIUM POLISHED"),
            col("p_size").is_in([49, 14, 23, 45, 19, 3, 36, 9]),
        )
        .pipe(_join, partsupp, "p_partkey", "ps_partkey")
        .pipe(_join, blamed, "ps_suppkey", "s_suppkey", "anti")
        .group_by("p_brand", "p_type", "p_size")
        .agg(count=col("ps_suppkey").n_unique())
        .sort("count", "p_brand", "p_type", "p_size", descending=[True, False, False, False])
    )


def q17(lineitem: Frame, part: Frame) -> Frame:
    return (
        part.filter(col("p_brand") == "Brand#23", col("p_container") == "MED BOX")
        .pipe(_join, lineitem, "p_partkey", "l_partkey")
        .filter(col("l_quantity") < 0.2 * col("l_quantity").mean().over("p_partkey"))
        .select(col("l_extendedprice").sum().cast(pl.Float64) / 7)
    )


def q18(customer: Frame, orders: Frame, lineitem: Frame) -> Frame:
    large = (
        lineitem.group_by("l_orderkey").agg(col("l_quantity").sum()).filter(col("l_quantity") > 300)
    )
    return (
        _join(orders, large, "o_orderkey", "l_orderkey")
        .pipe(_join, customer, "o_custkey", "c_custkey")
        .select("c_name", "o_custkey", "o_orderkey", "o_orderdate", "o_totalprice", "l_quantity")
        .sort(-col("o_totalprice"), "o_orderdate", "o_orderkey")
        .head(100)
    )


def q19(lineitem: Frame, part: Frame) -> Frame:
    def case(brand: int, size: str, boxes: str, quantity: int, most_size: int) -> pl.Expr:
        return (
            (col("p_brand") == f"Brand#{brand}")
            & col("p_container").is_in([f"{size} {box}" for box in boxes.split()])
            & col("l_quantity").is_between(quantity, quantity + 10)
            & col("p_size").is_between(1, most_size)
        )

    return (
        _join(lineitem, part, "l_partkey", "p_partkey")
        .filter(
            col("l_shipmode").is_in(["AIR", "AIR REG"]),
            col("l_shipinstruct") == "DELIVER IN PERSON",
            case(12, "SM", "CASE BOX PACK PKG", 1, 5)
            | case(23, "MED", "BAG BOX PKG PACK", 10, 10)
            | case(34, "LG", "CASE BOX PACK PKG", 20, 15),
        )
        .select(REVENUE.sum())
    )


def q20(supplier: Frame, nation: Frame, partsupp: Frame, part: Frame, lineitem: Frame) -> Frame:
    forest = part.filter(col("p_name").str.starts_with("forest"))
    surplus = (
        lineitem.filter(_within("l_shipdate", date(1994, 1, 1), date(1995, 1, 1)))
        .pipe(_join, forest, "l_partkey", "p_partkey", "semi")
        .group_by("l_partkey", "l_suppkey")
        .agg(col("l_quantity").sum())
        .pipe(_join, partsupp, "l_partkey l_suppkey", "ps_partkey ps_suppkey")
        .filter(2 * col("ps_availqty") > col("l_quantity"))
    )
    return (
        _join(_of_nation(supplier, nation, "CANADA"), surplus, "s_suppkey", "l_suppkey", "semi")
        .select("s_name", "s_address")
        .sort("s_name")
    )


def q21(supplier: Frame, lineitem: Frame, orders: Frame, nation: Frame) -> Frame:
    late = lineitem.filter(col("l_receiptdate") > col("l_commitdate"))

    def suppliers_differ(items: Frame) -> Frame:
        return items.group_by("l_orderkey").agg(
            differ=col("l_suppkey").min() != col("l_suppkey").max()
        )

    waiting = _join(late, _of_nation(supplier, nation, "SAUDI ARABIA"), "l_suppkey", "s_suppkey")
    waiting = _join(waiting, orders.filter(col("o_orderstatus") == "F"), "l_orderkey", "o_orderkey")
    all_items = lineitem.join(waiting, on="l_orderkey", how="semi")
    late_items = late.join(waiting, on="l_orderkey", how="semi")
    return (
        waiting.join(suppliers_differ(all_items).filter("differ"), on="l_orderkey", how="semi")
        .join(suppliers_differ(late_items).filter("differ"), on="l_orderkey", how="anti")
        .group_by("s_name")
        .len()
        .sort("len", "s_name", descending=[True, False])
        .head(100)
    )


def q22(customer: Frame, orders: Frame) -> Frame:
    balance = col("c_acctbal")
    return (
        customer.with_columns(code=col("c_phone").str.slice(0, 2))
        .filter(col("code").is_in(["13", "31", "23", "29", "30", "18", "17"]))
        .filter(balance > balance.filter(balance > 0).mean())
        .pipe(_join, orders, "c_custkey", "o_custkey", "anti")
        .group_by("code")
        .agg(pl.len(), balance.sum())
        .sort("code")
    )


QUERIES = {number: globals()[f"q{number}"] for number in range(1, 23)}
