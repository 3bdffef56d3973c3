"""CREATE TABLE ... AS SELECT, and the tables that list tables and columns."""

import pytest

from test_sql import ENDLESS, refuse, sql


@pytest.fixture
def users(fs):
    text = "id,name,age,zip\nu1,Ada,36,007\nu2,Bo,25,1.10\nu3,Cy,,x\n"
    fs.sh("rowfs import users - --family info --type age=int32", stdin=text)
    return fs


def test_a_copy_has_the_same_bytes_types_and_key(users):
    users.sh(r"cd users/u1; echo 'two\nlines' > info:name; printf '\0\377' > info:a%2541")
    sql(users, "create table copy as select * from users", "")
    users.sh("diff -r users copy; diff <(grep ^type users/.schema) <(grep ^type copy/.schema)")
    sql(users, "select id, age, zip from copy where id = 'u2'", "u2\t25\t1.10\n")
    sql(users, "create table other as select name as row, id, age + 1 older from users")
    sql(users, "select name, id, older from other where row = 'Bo'", "Bo\tu2\t26\n")


def test_a_star_keeps_the_columns_that_no_row_has(users):
    users.sh("echo type/info:later=real > users/.schema")
    users.sh("echo id,info:name,info:blank,info:zip,dropped:q > users/.header")
    header = "id,info:age,info:blank,info:later,info:name,info:zip\n"
    types = "type/info:age=int32\ntype/info:later=real\n"
    for number, select in enumerate(
        [
            "select * from users",
            "select * from users where id = 'u3'",
            "select * from users where 0",
            "select u.* from (select * from users order by 5 limit 1) u",
            "select * from users where later is null",
        ]
    ):
        sql(users, f"create table t{number} as {select}", "")
        users.sh(f"cat t{number}/.header; grep ^type t{number}/.schema", header + types)
    users.sh("diff -r users t0; diff -r users t4")
    sql(users, "select name, later, blank from t3", "Ada\t\t\n")

    sql(users, 'create table narrow as select * from "users/.columns/info:name,info:later"')
    users.sh("cat narrow/.header", "id,info:later,info:name\n")
    sql(users, "create table met as select * from t3 natural join t0")
    users.sh("ls met", "u1\n")


def test_rows_without_a_key_are_numbered_in_order(users):
    sql(
        users,
        'create table t as select name, max("info:age") from users group by 1 order by 1 desc',
    )
    users.sh("ls t", "000000000001\n000000000002\n000000000003\n")
    users.sh("cat t/.header", 'd:name,d:max("info%3Aage")\n')
    sql(users, "select name from t", "Cy\nBo\nAda\n")


def test_computed_values_read_back_the_same(fs):
    values = [
        ("1", "0.1 + 0.2", "'36'", "x'0a'", "1"),
        ("-9223372036854775807", "2.0", "'a' || char(10)", "x''", "1 / 3.0"),
        ("null", "1e300", "''", "x'3132'", "'NA'"),
    ]
    rows = ", ".join(f"({', '.join(row)})" for row in values)
    source = f"with s(i, r, t, b, mixed) as (values {rows})"
    sql(fs, f"create table new as {source} select * from s")
    types = "type/d:b=blob\ntype/d:i=integer\ntype/d:r=real\ntype/d:t=text\n"
    fs.sh("grep ^type new/.schema", types)
    exact = ", ".join(f"quote({name})" for name in ["i", "r", "t", "b", "mixed"])
    sql(fs, f"select {exact} from new", sql(fs, f"{source} select {exact} from s"))


def test_empty_rows_and_results(users):
    sql(users, "create table a as select row, age from users", err="only NULLs (1) got d:empty_row")
    sql(users, "select id, age from a", "u1\t36\nu2\t25\nu3\t\n")
    sql(
        users,
        "create table b as select id, age from users where 0; select count(age) from b",
        "0\n",
    )


def test_a_failure_leaves_no_table(users):
    for select, reason in [
        ("select 1 row, name from users", "two rows have the key '1'"),
        ("select age row, name from users", "cannot be NULL"),
        ("select * from users a, users b", "two columns for row"),
        ("select name, 1 name from users", "two columns for name"),
        ("select median(zip) from users", "takes numbers"),
        ("select printf('%070000d', 1) row, 1 x", "65535"),
        ("select nope from users", "no such column"),
        ("with x as (select 1) delete from users", "only SELECT"),
    ]:
        refuse(users, f"create table t as {select}", reason)
    refuse(users, "create table t(a, b)", "rowfs create")
    refuse(users, 'create table "a b" as select 1', "name")
    refuse(users, "create table USERS as select 1", "users already exists")
    sql(users, "create table if not exists users as select 1", "")
    endless = f"create table t as {ENDLESS} select i from n"
    users.sh('timeout -s INT 0.3 rowfs sql . "$Q"', status=124, env={"Q": endless})
    users.sh("ls; cat users/.count", "users\n3\n")


@pytest.mark.embedded
def test_a_read_only_mount_refuses(users):
    users.remount("ro")
    refuse(users, "create table t as select 1", "read-only")


def test_listings(users):
    users.sh("rowfs create two a b type/b:n=real; mkdir two/r; echo 1 > two/r/a:x")
    users.sh("echo 1 > users/u3/info:late")
    sql(users, "select * from rowfs_tables", "two\t\ta,b\nusers\tid\tinfo\n")
    two = "two\trow\t\ttext\t\ntwo\tb:n\t\treal\tb\ntwo\ta:x\t\t\ta\n"
    sql(users, "select * from rowfs_columns where table_name = 'two'", two)
    names = "select group_concat(coalesce(bare_name, name)) from {} where table_name = 'users'"
    sql(users, names.format("rowfs_columns"), "id,name,age,zip,info:late\n")
    sql(users, names.format("rowfs_columns(2)"), "id,name,age,zip\n")
    refuse(users, names.format("rowfs_columns('x')"), "number of rows")
    joined = "select t.*, zip from rowfs_tables t join users on key_name = 'id' and age = 25"
    sql(users, joined, "users\tid\tinfo\t1.10\n")
    either = "select count(*) from rowfs_columns where table_name = 'two' or table_name = name"
    sql(users, either, "3\n")
    sql(users, "delete from rowfs_tables", "", status=1)

    sql(users, ".tables", "two\nusers\n")
    users.sh("rowfs sql . | cut -f2", "row\nb:n\na:x\n7\n", stdin=".schema TWO\nselect 7;")
    refuse(users, ".schema nope", "no such table: nope")
    sql(users, "create table rowfs_tables as select 5 x; select x from rowfs_tables", "5\n")


@pytest.mark.root
@pytest.mark.embedded
def test_permissions(mount):
    fs = mount("allow_other")
    fs.sh("rowfs import secret - <<< $'id,pin\\na,1'; chmod 700 secret; chmod 755 .")
    as_nobody = 'setpriv --reuid 65534 --regid 65534 --clear-groups "$S/rowfs" sql . "$Q"'
    fs.sh('cp "$(command -v rowfs)" "$S"')
    listed = "select * from rowfs_tables; select * from rowfs_columns"
    fs.sh(as_nobody, "secret\t\t\n", env={"Q": listed})
    for statement in ["select pin from secret", "create table t as select 1"]:
        fs.sh(as_nobody, "", status=1, env={"Q": statement})
    fs.sh("chmod 777 .")
    fs.sh(as_nobody, "", status=1, env={"Q": "create table t as select * from secret"})
    fs.sh(f"{as_nobody}; stat -c %u t", "65534\n", env={"Q": "create table t as select 1"})
