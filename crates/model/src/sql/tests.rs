use serde_json::json;

use super::*;
use crate::{Entry, Event, Redactor};

fn statement(system: &str, text: &str, values: Value) -> Statement {
    Statement { system: system.into(), text: text.into(), values, ..Statement::default() }
}

fn masked(system: &str, text: &str, values: Value) -> String {
    let mut event = Event::new(1, 0, None, Entry::Statement(Box::new(statement(system, text, values))));
    Redactor::new([0; 32]).event(&mut event);
    assert!(!json!(event).to_string().contains("hunter2"), "{event:?}");
    let mask = regex::Regex::new(r"\[masked:\w+\]").unwrap();
    mask.replace_all(&event.statement().unwrap().filled(), "*").into_owned()
}

#[test]
fn every_drivers_placeholders_are_filled() {
    for (text, values) in [
        ("SELECT ?, '?', ?", json!([1, "it's"])),
        ("SELECT %s, '?', %s", json!([1, "it's"])),
        ("SELECT $2, '?', $1", json!(["it's", 1])),
        ("SELECT :a, '?',\n  @b", json!({ "a": 1, "@b": "it's" })),
        ("SELECT %(a)s, '?', %(b)s", json!({ "a": 1, "b": "it's" })),
    ] {
        assert_eq!(statement("sqlite", text, values).filled(), "SELECT 1, '?', 'it''s'");
    }
    assert_eq!(statement("postgresql", "SELECT a ? $1::text", json!(["k"])).filled(), "SELECT a ? 'k'::text");
}

#[test]
fn an_orms_statement_reads_as_a_person_would_type_it() {
    let update = r#"UPDATE "desk_ticket" SET "closed" = %s WHERE "desk_ticket"."id" = %s"#;
    assert_eq!(statement("sqlite", update, json!([true, 2])).brief(), "UPDATE desk_ticket SET closed=true WHERE id=2");
    let select = "/* list */ SELECT `t`.`identifier`, `t`.`first_name`, `t`.`family_name`, `t`.`created_at` \
        FROM `t` WHERE `t`.`id` IN (1, 2, 3);";
    assert_eq!(statement("mysql", select, Value::Null).shape(), "SELECT … FROM t WHERE id IN (?)");
    let cast =
        "UPDATE t SET a=$1::INTEGER, b=$2::TIMESTAMP WITHOUT TIME ZONE, c=$1::NUMERIC(5) WHERE t.id = $1::INTEGER";
    assert_eq!(
        statement("postgresql", cast, json!([1, "x"])).brief(),
        "UPDATE t SET a=1, b='x', c=1::NUMERIC(5) WHERE id=1"
    );
    let join = r#"SELECT "a"."id" FROM "a" JOIN "b c" ON 1"#;
    assert_eq!(statement("sqlite", join, Value::Null).brief(), r#"SELECT a.id FROM a JOIN "b c" ON 1"#);
}

#[test]
fn what_a_statement_does_is_told_from_its_words() {
    use StatementKind::*;
    for (text, kind) in [
        ("-- update\n(select 1)", Read),
        ("WITH a AS (SELECT 'delete') SELECT * FROM a FOR UPDATE", Read),
        ("WITH a AS (DELETE FROM t RETURNING *) SELECT * FROM a", Write),
        ("START TRANSACTION", Begin),
        ("rollback", Rollback),
        ("ROLLBACK TO SAVEPOINT s1", Other),
        ("PRAGMA foreign_keys = ON", Other),
    ] {
        assert_eq!(statement("sqlite", text, Value::Null).kind(), kind, "{text}");
    }
}

#[test]
fn a_value_for_a_secret_column_is_masked_however_it_is_given() {
    assert_eq!(
        masked(
            "sqlite",
            r#"INSERT INTO u (name, "password") VALUES (?, ?), ('b', lower('hunter2'))"#,
            json!(["a", "hunter2"])
        ),
        r#"INSERT INTO u (name, "password") VALUES ('a', '*'), ('b', lower('*'))"#
    );
    assert_eq!(
        masked(
            "postgresql",
            "UPDATE u SET password = crypt($1, 'bf'), name = $2 WHERE id = 7",
            json!(["hunter2", "a"])
        ),
        "UPDATE u SET password = crypt('*', '*'), name = 'a' WHERE id = 7"
    );
    assert_eq!(
        masked(
            "mysql",
            r#"SELECT 1 FROM u WHERE u.api_key IN ("x\"hunter2") AND n = :password"#,
            json!({ "password": "hunter2" })
        ),
        r#"SELECT 1 FROM u WHERE u.api_key IN ("*") AND n = '*'"#
    );
    assert_eq!(masked("postgresql", "ALTER ROLE a PASSWORD 'hunter2'", Value::Null), "ALTER ROLE a PASSWORD '*'");
    masked("sqlite", "INSERT INTO u (name, password) VALUES (?, ?)", json!([["a", "hunter2"], ["b", "hunter2"]]));
}

#[test]
fn a_value_for_a_secret_column_is_masked_where_an_error_quotes_it() {
    let insert =
        statement("postgresql", "INSERT INTO u (name, password) VALUES ($1, $2)", json!(["Ada4711x", "pw4711horse"]));
    let redactor = Redactor::new([0; 32]);
    assert_eq!(redactor.learn(&Entry::Statement(insert.into())), ["pw4711horse"]);
    assert!(!redactor.text("Failing row contains (Ada4711x, pw4711horse)").contains("horse"));
}
