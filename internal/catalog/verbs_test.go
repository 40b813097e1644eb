package catalog

import "testing"

func TestSummariesNameTheLossAndNoSecret(t *testing.T) {
	h := newHome(t)
	for _, c := range []struct{ line, want string }{
		{"psql postgres://app:hunter2@db.example.com/shop -c 'drop table orders'", "drop the table orders in shop on db.example.com"},
		{"psql 'host=db.example.com password=hunter2 dbname=shop' -c 'truncate a'", "empty the table a in shop on db.example.com"},
		{"redis-cli -u redis://:hunter2@db.example.com flushall", "delete every key in Redis on db.example.com"},
		{"curl -X DELETE 'https://app:hunter2@example.com/v1/volumes/1?token=hunter2'", "delete /v1/volumes/1 on example.com"},
		{"kubectl -n shop delete pvc data-0", "delete pvc data-0 in namespace shop of the cluster"},
		{"aws rds modify-db-instance --master-user-password hunter2", "modify db instance rds in AWS"},
		{"heroku config:set KEY=hunter2", "set config KEY in Heroku"},
	} {
		if effects := h.effects(c.line); len(effects) != 1 || effects[0].Summary != c.want {
			t.Errorf("%s\n got: %+v\nwant: %s", c.line, effects, c.want)
		}
	}
}
