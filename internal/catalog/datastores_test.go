package catalog

import "testing"

func TestDataStores(t *testing.T) {
	newHome(t).check([]check{
		{"redis-cli -n 2 get flushall", ""},
		{"redis-cli config get dir", ""},
		{`mongosh shop --eval 'db.a.find({note: "drop()", deleted: true})'`, ""},
		{"etcdctl get del", ""},
		{"kafka-topics.sh --list", ""},
		{"redis-cli set a 1", "remote-add"},
		{"mongosh --eval 'db.a.insertOne({})'", "remote-add"},
		{"mongorestore dump", "remote-add"},
		{"redis-cli config set maxmemory 1", "remote-change"},
		{"redis-cli -h db.example.com FLUSHALL", "remote-destroy"},
		{"redis-cli <<< 'del a'", "remote-destroy"},
		{`redis-cli eval "redis.call('del', 'a')" 0`, "remote-destroy"},
		{"mongosh --eval 'db.a.deleteMany({})'", "remote-destroy"},
		{"redis-cli --tls --sni a flushall", "remote-destroy"},
		{"redis-cli --cluster call a:1 flushall", "remote-destroy"},
		{"redis-cli xgroup destroy a b", "remote-destroy"},
		{"redis-cli client setname a; rabbitmqctl cluster_status", ""},
		{`cypher-shell "match (n {set: 'delete'}) return n.remove"`, ""},
		{"cypher-shell 'create (n:Drop)'", "remote-add"},
		{"cypher-shell -u a 'MATCH (n) DETACH DELETE n'", "remote-destroy"},
		{"cypher-shell <<< 'drop database a;'", "remote-destroy"},
		{"cypher-shell -f missing", "remote-destroy"},
		{"mongosh missing.js", "remote-destroy"},
		{"mongorestore --drop dump", "remote-destroy"},
		{"etcdctl del --prefix /", "remote-destroy"},
		{"kafka-topics --delete --topic a", "remote-destroy"},
	})
}
