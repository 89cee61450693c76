package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/internal/bench"
	"github.com/escrowmq/escrowmq/test/rig"
)

const kafkaPom = "test/bench/kafka/pom.xml"

func installKafka() error {
	_, err := rig.InstallJars(kafkaPom, "kafka")
	return errors.Join(err, rig.RequireIsolation())
}

// measureKafka has Kafka's own load generator send in batches of 1 MB to a broker that syncs each, and counts by its reports.
func measureKafka(ctx context.Context, r *rig.Rig, options bench.Options, plan bench.Plan) (bench.Result, error) {
	jars, err := rig.InstallJars(kafkaPom, "kafka")
	if err != nil {
		return bench.Result{}, err
	}
	java := func(heap string, arguments ...string) []string {
		return slices.Concat([]string{"java", "-XX:+UseG1GC", "-Xms" + heap, "-Xmx" + heap, "-cp", filepath.Join(jars, "*")}, arguments)
	}
	tool := func(ctx context.Context, class string, arguments ...string) *exec.Cmd {
		command := java("1g", append([]string{class}, arguments...)...)
		return exec.CommandContext(ctx, command[0], command[1:]...)
	}
	broker, conf, err := r.Kafka(java(rocketMQHeap, "kafka.Kafka"), rig.Settings{
		"num.partitions": strconv.Itoa(options.Queues), "log.flush.interval.messages": "1", "message.max.bytes": "4194304",
	})
	if err == nil {
		err = tool(ctx, "kafka.tools.StorageTool", "format", "--standalone", "-t", "RXNjcm93TVEgYmVuY2htYQ", "-c", conf).Run()
	}
	if err == nil {
		err = broker.StartContext(ctx)
	}
	if err != nil {
		return bench.Result{}, err
	}

	plan.BrokerCPU = func() (time.Duration, error) { return cpuTime([]*rig.Server{broker}) }
	return bench.Load{
		Run: func(ctx context.Context, meter *bench.Meter) error {
			return followKafka(ctx, meter, tool(ctx, "org.apache.kafka.tools.ProducerPerformance",
				"--bootstrap-server", broker.BrokerAddr, "--topic", options.Topic, "--record-size", strconv.Itoa(options.BodyBytes),
				"--num-records", "1000000000", "--throughput", "-1", "--reporting-interval", "20",
				"--command-property", "acks=all", "batch.size=1000000", "linger.ms=5"))
		},
		Verify: func(ctx context.Context, counted int64) error {
			ends, err := tool(ctx, "org.apache.kafka.tools.GetOffsetShell", "--bootstrap-server", broker.BrokerAddr, "--topic", options.Topic).Output()
			for line := range strings.Lines(string(ends)) { // topic:partition:offset
				end, _ := strconv.ParseInt(strings.TrimSpace(line[strings.LastIndex(line, ":")+1:]), 10, 64)
				counted -= end
			}
			if err == nil && counted > 0 {
				err = fmt.Errorf("%d of the messages that were counted are not in the topic", counted)
			}
			return err
		},
	}.Measure(ctx, plan)
}

// followKafka runs the load generator until ctx ends, which kills it.
func followKafka(ctx context.Context, meter *bench.Meter, generator *exec.Cmd) error {
	reports, err := generator.StdoutPipe()
	if err := errors.Join(err, generator.Start()); err != nil {
		return err
	}
	for lines := bufio.NewScanner(reports); lines.Scan(); {
		var sent int
		if _, err := fmt.Sscanf(lines.Text(), "%d records sent", &sent); err == nil {
			meter.Count(sent)
		}
	}
	if err := generator.Wait(); ctx.Err() == nil {
		return errors.Join(errors.New("the load generator of Kafka has ended by itself"), err)
	}
	return nil
}
