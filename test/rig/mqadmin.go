package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/escrowmq/escrowmq/internal/auth"
)

// SignMQAdmin gives mqadmin the tools.yml from which it takes its credentials.
func (r *Rig) SignMQAdmin(as auth.Credentials) error {
	conf := filepath.Join(r.dir, "conf")
	text := fmt.Sprintf("accessKey: %s\nsecretKey: %s\n", as.AccessKey, as.SecretKey)
	return errors.Join(os.MkdirAll(conf, 0o755), os.WriteFile(filepath.Join(conf, "tools.yml"), []byte(text), 0o600))
}

// MQAdmin runs Apache RocketMQ's mqadmin against a NameServer, and returns all that it prints. Its exit code is 0 even when a command fails.
func (r *Rig) MQAdmin(ctx context.Context, nameServer string, arguments ...string) (string, error) {
	if nameServer == "" { // It would look for one on the internet.
		return "", errNoNameServer
	}
	jars, err := InstallRocketMQ()
	if err != nil {
		return "", err
	}
	// With this file it resolves no other name.
	host, err := os.Hostname()
	hosts := filepath.Join(r.dir, "hosts")
	if err := errors.Join(err, os.WriteFile(hosts, []byte(loopback+" localhost "+host+"\n"), 0o644)); err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, "java", slices.Concat([]string{
		"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx256m", "-Duser.home=" + r.dir, "-Djava.io.tmpdir=" + r.dir, "-Djdk.net.hosts.file=" + hosts,
		"-cp", filepath.Join(jars, "*"), "org.apache.rocketmq.tools.command.MQAdminStartup",
	}, arguments, []string{"-n", nameServer})...)
	cmd.Env = append(os.Environ(), "ROCKETMQ_HOME="+r.dir, "NAMESRV_ADDR="+nameServer)
	dieWithParent(cmd)
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("mqadmin %q: %w:\n%s", arguments, err, output)
	}
	return string(output), nil
}
