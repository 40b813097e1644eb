package catalog

import "testing"

func TestSQLClients(t *testing.T) {
	h := newHome(t)
	h.put("db/wipe.sql", "truncate orders;")
	h.put("db/all.sql", "\\ir all.sql\n\\ir wipe.sql\n")
	h.check([]check{
		{`psql -h db.example.com shop -c "select * from log where note = 'drop table'"`, ""},
		{`psql -c "select * from t where id = $ID"`, ""},
		{`psql -c '\dt'`, ""},
		{"mysql -uroot -pe -e 'show tables'", ""},
		{"sqlite3 dev.db .schema 'select 1'", "create dev.db"},
		{"dropdb --help", ""},
		{"pg_restore -l a.dump", ""},
		{"bq query --dry_run 'delete from t'", ""},
		{"mysqladmin ping", ""},
		{"psql -c 'insert into t values (1)'", "remote-add"},
		{"createdb shop", "remote-add"},
		{"pg_restore -d shop a.dump", "remote-add"},
		{"mysqladmin create drop", "remote-add"},
		{"psql -Atc 'DELETE FROM orders'", "remote-destroy"},
		{"psql -f db/all.sql", "remote-destroy"},
		{"psql shop < db/wipe.sql", "remote-destroy"},
		{"psql -f missing.sql", "remote-destroy"},
		{`psql -c "$SQL"`, "remote-destroy"},
		{"mysql shop <<< 'drop table a'", "remote-destroy"},
		{"mysql -e 'source db/wipe.sql'", "remote-destroy"},
		{"clickhouse client -q 'alter table a delete where 1'", "remote-destroy"},
		{"sqlcmd -Q 'truncate table a'", "remote-destroy"},
		{"cqlsh -e 'drop keyspace a'", "remote-destroy"},
		{"mysqladmin --connect-timeout 5 ping", ""},
		{"bq query --job_id a 'select 1'", ""},
		{"mysql -e 'reset master'", "remote-destroy"},
		{"bq query --dry_run=false 'delete from t'", "remote-destroy"},
		{"dropdb shop", "remote-destroy"},
		{"pg_restore -cd shop a.dump", "remote-destroy"},
		{"mysqladmin -f drop shop", "remote-destroy"},
		{"bq rm -r shop", "remote-destroy"},
		{"sqlite3 dev.db 'drop table users'", "overwrite dev.db, overwrite dev.db-wal, overwrite dev.db-shm, overwrite dev.db-journal"},
		{"sqlite3 -cmd '.read db/wipe.sql' dev.db", "overwrite dev.db, overwrite dev.db-wal, overwrite dev.db-shm, overwrite dev.db-journal"},
		{"sqlite3 dev.db < missing.sql", "overwrite dev.db, overwrite dev.db-wal, overwrite dev.db-shm, overwrite dev.db-journal"},
		{"pg_dump -Fc -f out.sql shop", "overwrite out.sql"},
		{"sqlite3 dev.db '.backup out.sql'", "overwrite out.sql, create dev.db"},
		{`duckdb -c "copy t to 'out.sql'"`, "overwrite out.sql"},
		{"sqlite3 -lookaside 64 8 --mmap 0 -readonly dev.db 'select 1'", ""},
		{"cockroach sql -e 'drop database shop'", "unknown ., remote-destroy"},
		{"influx bucket delete -n metrics", "remote-destroy"},
		{"rabbitmqctl list_queues", ""},
	})
}

func TestABrokerDoubtsAQueryThatEscapesItsReadOnlyTransaction(t *testing.T) {
	h := newHome(t)
	h.strict = true
	h.check([]check{
		{"psql -d service_desk -c 'select archive_orders()'", ""},
		{"env -i psql -c 'select archive_orders()'", "doubtful"},
		{"sudo -u postgres psql -c 'table archive'", "doubtful"},
		{"psql 'dbname=shop options=-cwork_mem=1MB' -c 'table archive'", "doubtful"},
		{"psql 'postgres:///shop?%6fptions=-cwork_mem=1MB' -c 'table archive'", "doubtful"},
		{"sudo -u postgres psql -c 'insert into t values (1)'", "remote-add"},
	})
}
