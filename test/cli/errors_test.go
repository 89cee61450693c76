package cli

import (
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/test/rig"
)

func TestErrorsSayWhatToDo(t *testing.T) {
	c := startCluster(t)
	for line, want := range map[string]string{
		"group show nobody":                      "Check the name",
		"group release nobody":                   "Check the name",
		"dlq list nobody":                        "Check the name",
		"group show billing --cluster Other":     "with --cluster",
		"group show":                             "Usage: escrowmq group show GROUP",
		"group set billing":                      "give --retry-delays or --max-retries",
		"group set billing --max-retries -1":     "neither a number",
		"group set billing --retry-delays 5":     "not a time such as",
		"group set billing --retry-delays 400d":  "from 0 to a year",
		"dlq list billing --since yesterday":     "--since: ",
		"dlq list billing --since 1h --until 2h": "swap them",
		"timer cancel missing order-1":           "escrowmq topic create",
		"topic set missing --expiry 30m":         "escrowmq topic create",
		"topic set orders":                       "give --expiry",
		"topic set orders --expiry 1us":          "at least 1ms",
		"cluster status nobody":                  "Check the name",
		"cluster status --cluster Other":         "with --cluster",
		"cluster switchover":                     "Usage: escrowmq cluster switchover",
		"cluster switchover broker-a":            "no such slave",
		"cluster promote broker-a first":         "a number from 0 up",
		"cluster remove broker-a 0":              "switch over first",
		"topic create empty --queues 0":          "1 to 1024 queues",
	} {
		c.fails(want, strings.Fields(line)...)
	}
}

func TestEachNameServerIsTried(t *testing.T) {
	c := startCluster(t)
	working, empty, stopped := c.nameServers, c.startNameServer(), c.startNameServer()
	rig.Must(t, stopped.Stop())

	c.nameServers = stopped.NameServerAddr
	c.fails("name it with -n", "topic", "set", topic, "--expiry", "0")
	c.nameServers += ";" + empty.NameServerAddr + ";" + working
	c.succeeds("Updated orders", "topic", "set", topic, "--expiry", "0")
}
