package catalog

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

// mongoTokens matches a string or a comment, which is data, or else a name that is called, with its collection, or is a key.
var mongoTokens = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)(?:\bdb\.([\w.]+)\.|getCollection\(\s*["']([^"']+)["']\s*\)\s*\.)?([\w$]+)\s*([(:])` +
		`|["'](\$out|\$merge|drop\w*|delete|update|shutdown)["']\s*:|\[\s*["'](\w+)["']\s*\]\s*\(` +
		`|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|//[^\n]*|/\*.*?\*/`)
})

func mongoShell(c *shell.Command) {
	a := parse(c.Args[1:], "--eval -f --file --host --port -u --username -p --password --authenticationDatabase")
	if a.has("--help -h --version") {
		return
	}
	scripts, files, name := a.values("--eval"), a.values("-f --file"), ""
	for _, operand := range a.operands {
		if strings.HasSuffix(operand, ".js") {
			files = append(files, operand)
		} else {
			name = operand
		}
	}
	for _, file := range files {
		scripts = append(scripts, c.Content(file)())
	}
	if len(scripts) == 0 {
		scripts = []string{c.Stdin()}
	}
	for _, script := range scripts {
		mongoScript(c, script, databaseName(name, a.value("--host")))
	}
}

func mongoScript(c *shell.Command, script, where string) {
	if start, _, _ := strings.Cut(script, "("); !shell.Known(start) && !strings.Contains(start, "db.") {
		c.Would(effect.RemoteDestroy, "run a script that Backstay can't read in %s", where)
	}
	raw := strings.Contains(script, "Command(") // runCommand and adminCommand take the operation as a key
	for _, match := range mongoTokens().FindAllStringSubmatch(script, -1) {
		name, isKey, where := cmp.Or(match[3], match[5], match[6]), match[4] == ":" || match[5] != "", where
		if collection := cmp.Or(match[1], match[2]); collection != "" {
			where = "the collection " + collection + " of " + where
		}
		switch {
		case isKey && !raw && !among(name, "$out $merge"):
		case among(name, "drop* delete* remove update* replaceOne findOneAnd* findAndModify bulkWrite $out $merge convertToCapped emptycapped applyOps removeOne") && !among(name, "deleted* updated*"):
			c.Would(effect.RemoteDestroy, "delete or overwrite data (%s) in %s", name, where)
		case name == "load":
			c.Would(effect.RemoteDestroy, "run a script that Backstay can't read in %s", where)
		case among(name, "shutdown* renameCollection stepDown reconfig* killOp killAllSessions revoke* removeShard* changeUserPassword fsyncLock "+
			"collMod setParameter setFeatureCompatibilityVersion shardCollection reshardCollection unshardCollection"):
			c.Would(effect.RemoteChange, "run %s in %s", name, where)
		case among(name, "insert* create* save"):
			c.Would(effect.RemoteAdd, "add data in %s", where)
		}
	}
}

func mongoLoad(c *shell.Command) {
	a := parse(c.Args[1:], "--uri -h --host -d --db --mode -u -p")
	switch where := databaseName(cmp.Or(a.value("--uri"), a.value("-d --db")), a.value("-h --host")); {
	case onlyRehearses(a, "--dryRun --version"):
	case a.has("--drop --upsert") || among(a.value("--mode"), "upsert merge delete"):
		c.Would(effect.RemoteDestroy, "replace collections in %s", where)
	default:
		c.Would(effect.RemoteAdd, "load data into %s", where)
	}
}

func redisClient(c *shell.Command) {
	a := grammar{leading: true, valued: "-h -p -s -a -u -n -r -i -d -t --user --pass --pattern --count --rdb --eval --cacert --cert --key --cluster " +
		"-D -X --sni --cacertdir --tls-* --show-pushes --quoted-pattern --pipe-timeout --memkeys-samples --intrinsic-latency --functions-rdb"}.parse(c.Args[1:])
	host, _ := splitAddress(cmp.Or(a.value("-u"), a.value("-h"), "localhost"))
	c.Do(effect.Overwrite, a.value("--rdb"))
	switch {
	case a.has("--help --version --scan"):
	case a.value("--cluster") == "call" && len(a.operands) > 1:
		redisCommand(c, a.from(1), a.operand(0), effect.Target{})
	case a.has("--cluster"):
		if !among(a.value("--cluster"), "check info help") {
			c.Would(effect.RemoteChange, "change a Redis cluster")
		}
	case a.has("--eval"):
		redisCommand(c, []string{"eval", c.Content(a.value("--eval"))()}, host, effect.Target{})
	case len(a.operands) > 0:
		redisCommand(c, a.operands, host, redisTarget(c, a))
	default:
		at := redisTarget(c, a)
		for _, words := range redisCommands(c.Stdin()) {
			if strings.EqualFold(words[0], "connect") {
				at = effect.Target{}
			}
			if c.Spend(1) {
				redisCommand(c, words, host, at)
			}
		}
	}
}

// redisTarget returns a client's server, if we can be sure of it.
func redisTarget(c *shell.Command, a args) effect.Target {
	at := url.URL{Scheme: "redis", Host: net.JoinHostPort(cmp.Or(a.value("-h"), "127.0.0.1"), cmp.Or(a.value("-p"), "6379")), RawQuery: c.Container()}
	user, password := a.value("--user"), cmp.Or(a.value("-a --pass"), c.Getenv("REDISCLI_AUTH"), c.Getenv("VALKEYCLI_AUTH"))
	if a.has("-u") {
		u, err := url.Parse(a.value("-u"))
		if err != nil || !among(u.Scheme, "redis valkey") || a.has("-h -p") || strings.Count(a.value("-u"), "@") > 1 {
			return effect.Target{}
		}
		at.Host = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "6379"))
		if given, ok := u.User.Password(); ok {
			user, password = u.User.Username(), given
		} else if u.User != nil { // which the client takes for a password
			password = u.User.Username()
		}
	}
	if a.has("-s") {
		at.Host, at.Path = "", c.Resolve(a.value("-s"))
	}
	if a.has("--tls") || !c.Local() && (c.Container() == "" || a.has("-s")) || !shell.Known(at.Host+at.Path+a.value("-u")) {
		return effect.Target{}
	}
	if !shell.Known(user + password) {
		password = ""
	} else if user != "" {
		at.User = url.User(user)
	}
	return effect.Target{Address: effect.Address{Kind: effect.Redis, Locator: at.String()}, Password: effect.Password(password)}
}

// redisCommands splits text into commands, which are lines of words or, as on
// the wire, a count and then each word after its length.
func redisCommands(text string) (commands [][]string) {
	counted := false
	for line := range strings.Lines(text) {
		switch words := strings.Fields(line); {
		case len(words) == 0, counted && line[0] == '$':
		case line[0] == '*':
			commands, counted = append(commands, nil), true
		case counted:
			commands[len(commands)-1] = append(commands[len(commands)-1], words...)
		default:
			commands = append(commands, words)
		}
	}
	return slices.DeleteFunc(commands, func(words []string) bool { return words == nil })
}

func redisCommand(c *shell.Command, words []string, host string, at effect.Target) {
	const (
		erasing = "del unlink getdel hdel xdel srem lrem zrem* ltrim xtrim lpop rpop spop zpop* blpop brpop lmpop zmpop blmpop bzmpop bzpop* hgetdel xdelex expire expireat pexpire pexpireat rename restore migrate json.del ft.drop*"
		reading = "get getrange getbit mget keys scan type ttl pttl exists strlen ping echo info dbsize time lastsave role select auth hello monitor subscribe psubscribe " +
			"pubsub object memory latency slowlog command dump randomkey hget* hmget hkeys hvals hlen hexists hscan lrange llen lindex lpos smembers scard " +
			"sismember sscan sinter sunion sdiff zrange* zrev* zcard zcount zscore zrank zscan xrange xrevrange xlen xinfo xread xpending pfcount json.get ft.search ft.info multi exec quit"
	)
	verb, rest := strings.ToLower(words[0]), strings.ToLower(strings.Join(words[1:], " "))
	sub, _, _ := strings.Cut(rest, " ")
	if verb == "migrate" { // which writes to another server
		at = effect.Target{}
	}
	if among(verb, erasing) || !among(verb, reading) {
		c.Claims(redisClaim(verb, words[1:]))
	}
	switch {
	case among(verb, "flushall flushdb"):
		wouldAt(c, at, effect.RemoteDestroy, "delete every key in Redis on "+host)
	case among(verb, "del unlink"):
		wouldAt(c, at, effect.RemoteDestroy, "delete "+namesOr(words[1:], "keys")+" in Redis on "+host)
	case among(verb, erasing), verb == "xgroup" && among(sub, "destroy delconsumer"):
		wouldAt(c, at, effect.RemoteDestroy, "delete or overwrite data in "+namesOr(words[1:min(2, len(words))], "keys")+" in Redis on "+host)
	case !shell.Known(verb), among(verb, "evalsha fcall"),
		verb == "eval" && (!shell.Known(sub) || slices.ContainsFunc(compoundWords(rest), func(w string) bool { return among(w, erasing+" flush*") })):
		c.Would(effect.RemoteDestroy, "run commands that may delete keys in Redis on %s", host)
	case among(verb, reading):
	case verb == "shutdown":
		c.Emit(effect.Effect{Kind: effect.RemoteChange, Summary: "stop the Redis server on " + host, Thing: listenerOf(at.Address.Locator)})
	case among(verb, "config client cluster acl script function module debug replicaof slaveof failover swapdb"):
		if !among(sub, "get* list info nodes slots shards whoami exists help id setname setinfo load cat users keyslot myid count* stats object") {
			c.Would(effect.RemoteChange, "change the Redis server on %s", host)
		}
	default:
		wouldAt(c, at, effect.RemoteAdd, "write to Redis on "+host)
	}
}

// redisClaim takes a command to write to its first key alone, if it is known to, or else to any of its words.
func redisClaim(verb string, words []string) effect.Claim {
	const onFirst = "set setex psetex setnx setrange setbit append incr* decr* getdel getset getex expire* pexpire* persist restore hset* hmset hdel hincr* " +
		"lpush* rpush* lset linsert lrem ltrim lpop rpop sadd srem spop zadd zincrby zrem* zpop* xadd xdel xtrim pfadd geoadd json.set json.del"
	claim, way := effect.Claim{Known: true, Empties: among(verb, "flushall flushdb")}, effect.Rewrites
	if among(verb, "del unlink") {
		way = effect.Deletes
	}
	for i, word := range words {
		if i == 0 || !among(verb, onFirst) && (i%2 == 0 || !among(verb, "mset*")) {
			claim.Add(way, word)
			claim.Partial = claim.Partial || !shell.Known(word) || strings.ContainsAny(word, `"'\`) // the client takes quotes off what it reads
		}
	}
	return claim
}

// cypherTokens matches a string, a quoted name or a comment, which is data, or else a word with the marks around it.
var cypherTokens = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\x60[^\x60]*\x60|//[^\n]*|/\*.*?\*/|([.:$]?\w+(?:\s*:\s*\w*)?)`)
})

func cypherShell(c *shell.Command) {
	a := parse(c.Args[1:], "-a --address --uri -u --username -p --password -d --database -f --file -P --param --format --impersonate --encryption "+
		"--access-mode --sample-rows --wrap --history --idle-timeout --error-format --transaction-timeout")
	if a.has("-h --help -v --version") || a.value("--access-mode") == "read" {
		return
	}
	host, _ := splitAddress(a.value("-a --address --uri"))
	where, script := databaseName(a.value("-d --database"), host), strings.Join(a.operands, " ")
	if script == "" {
		script = c.Content(cmp.Or(a.value("-f --file"), "-"))()
	}
	cypherScript(c, script, where)
}

func cypherScript(c *shell.Command, script, where string) {
	if start, _, _ := strings.Cut(strings.TrimSpace(script), " "); !shell.Known(start) {
		c.Would(effect.RemoteDestroy, "run a script that Backstay can't read in %s", where)
	}
	for _, match := range cypherTokens().FindAllStringSubmatch(script, -1) {
		switch word := strings.ToLower(match[1]); {
		case among(word, "delete drop remove set replace"):
			c.Would(effect.RemoteDestroy, "delete or overwrite data (%s) in %s", match[1], where)
		case among(word, ":source .iterate .commit"): // the last two end procedures that run a query given as text
			c.Would(effect.RemoteDestroy, "run a script that Backstay can't read in %s", where)
		case among(word, "alter revoke deny stop terminate"):
			c.Would(effect.RemoteChange, "run %s in %s", match[1], where)
		case among(word, "create merge"):
			c.Would(effect.RemoteAdd, "add data in %s", where)
		}
	}
}

func datastoreAdmin(c *shell.Command) {
	verbCLI{
		system: c.Name(), grammar: grammar{valued: "-n --node --name -p --vhost -H --host -o --org -t --token -b --bucket"},
		reads: "cluster_status report environment", adds: "write declare publish",
	}.judge(c)
}

func etcdClient(c *shell.Command) {
	verbCLI{
		system: "etcd", grammar: grammar{valued: "--endpoints --cacert --cert --user -w --write-out --command-timeout --dial-timeout -d --discovery-srv"},
		reads: "endpoint lease/timetolive", local: "snapshot/save snapshot/restore", destroys: "compaction txn",
	}.judge(c)
}

func kafkaAdmin(c *shell.Command) {
	a := parse(c.Args[1:], "--topic --group")
	switch name := namesOr(a.values("--topic --group"), "records"); {
	case onlyRehearses(a, ""):
	case a.has("--delete --delete-offsets --execute --offset-json-file"):
		c.Would(effect.RemoteDestroy, "delete or reset %s in Kafka", name)
	case a.has("--alter --remove"):
		c.Would(effect.RemoteChange, "change %s in Kafka", name)
	case a.has("--create --add"):
		c.Would(effect.RemoteAdd, "create %s in Kafka", name)
	}
}
