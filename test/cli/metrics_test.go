package cli

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func (b broker) get(t *testing.T, path string) (status int, body string) {
	t.Helper()
	response, err := http.Get("http://" + b.server.HTTPAddr + path)
	rig.Must(t, err)
	data, err := io.ReadAll(response.Body)
	rig.Must(t, errors.Join(err, response.Body.Close()))
	return response.StatusCode, string(data)
}

var (
	metricName   = regexp.MustCompile(`\b(escrowmq|rocketmq)_[a-z_]+`)
	commonLabels = regexp.MustCompile(`(broker_id|cluster|node_id|node_type)="[^"]*",?`)
)

func TestMetricsHaveTheRightValuesAndAreAllDocumented(t *testing.T) {
	c := startCluster(t)
	slave := c.startBrokerWith(rig.Settings{"brokerName": "broker-a", "brokerId": "1"})
	c.succeeds("whole", "cluster", "wait", "broker-a", "--members", "2")
	c.a.Do(c.a.SendHalf(order("committed")).Commit())
	late := c.a.SendHalf(order("late"))
	c.a.Do(late.Rollback())
	c.a.Call(late.Commit())
	c.a.Send(order("fired").After(time.Millisecond))
	c.a.Send(order("pending").After(time.Hour))
	c.a.bury(keyed("dead"))
	c.a.AwaitLength(topic, 3)
	c.a.JoinConsumers(group, topic, "*")
	c.a.Pull(wire.Pull{Topic: topic, Group: group, Offset: 1, Commit: 1})
	c.succeeds("Paused", "group", "pause", group)

	var served string
	rig.Eventually(t, func() error {
		_, served = c.a.get(t, "/metrics")
		plain := strings.NewReplacer(",}", "}", "{}", "").Replace(commonLabels.ReplaceAllString(served, ""))
		for _, want := range []string{
			`rocketmq_messages_in_total{topic="orders"} 5`, `rocketmq_commit_messages_total{topic="orders"} 1`, `rocketmq_rollback_messages_total{topic="orders"} 1`,
			`rocketmq_messages_out_total{consumer_group="billing",topic="orders"} 2`, `rocketmq_consumer_lag_messages{consumer_group="billing",topic="orders"} 2`,
			`escrowmq_transactions_late_commits{producer_group="shop"} 1`, `escrowmq_dead_letters{consumer_group="billing"} 1`, `rocketmq_timing_messages 1`,
			`escrowmq_timer_lateness_seconds_count 1`, `escrowmq_replica_up{replica="1"} 1`, `escrowmq_master 1`, `escrowmq_contrary_decisions_total 1`,
		} {
			if !strings.Contains(plain, want+"\n") {
				return fmt.Errorf("%s is not in:\n%s", want, plain)
			}
		}
		return nil
	})
	for _, file := range []string{"docs/monitoring.md", "deploy/alerts.yaml", "deploy/grafana.json"} {
		text, err := os.ReadFile("../../" + file)
		rig.Must(t, err)
		for _, name := range metricName.FindAllString(string(text), -1) {
			rig.WantMention(t, served, " "+strings.TrimSuffix(name, "_bucket")+" ")
		}
		for _, typed := range regexp.MustCompile(`TYPE (\w+mq_\w+)`).FindAllStringSubmatch(served, -1) {
			if strings.HasSuffix(file, ".md") && !strings.Contains(string(text), "`"+typed[1]+"`") {
				t.Errorf("%s is not documented", typed[1])
			}
		}
	}
	if _, own := slave.get(t, "/metrics"); strings.Contains(own, "rocketmq_messages_in_total") || regexp.MustCompile(`sync_seconds_count\S* 0\n`).MatchString(own) {
		t.Errorf("a slave serves:\n%s", own)
	}

	wantStatus := func(path string, want int) {
		rig.Eventually(t, func() error {
			if status, body := slave.get(t, path); status != want {
				return fmt.Errorf("%s gives %d: %s", path, status, body)
			}
			return nil
		})
	}
	wantStatus("/readyz", http.StatusOK)
	rig.Must(t, c.a.server.Kill())
	wantStatus("/readyz", http.StatusServiceUnavailable)
	wantStatus("/healthz", http.StatusOK)
}
