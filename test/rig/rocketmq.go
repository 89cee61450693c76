package rig

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const (
	nameServerHeap = "256m"
	brokerHeap     = "1g"
)

// RocketMQOptions set up Apache RocketMQ's broker.
type RocketMQOptions struct {
	Settings Settings // added to its broker.conf, which by default asks for SYNC_FLUSH
	Heap     string   // as for java -Xmx; 1g by default, and 4g is fair in a benchmark
	// Properties are those of the JVM, for StartRocketMQ's NameServer too.
	Properties Settings
}

// StartRocketMQ starts Apache RocketMQ's NameServer and one broker, and waits until the
// broker is in the routes. The program must be running under isolated.sh.
func (r *Rig) StartRocketMQ(options RocketMQOptions) (nameServer, broker *Server, err error) {
	if nameServer, err = r.RocketMQNameServer(); err != nil {
		return nil, nil, err
	}
	nameServer.setProperties(options.Properties)
	if err = nameServer.Start(); err != nil {
		return nil, nil, err
	}
	if broker, err = r.RocketMQBroker(options, nameServer.NameServerAddr); err != nil {
		return nil, nil, err
	}
	return nameServer, broker, broker.Start()
}

// RocketMQNameServer sets up Apache RocketMQ's NameServer.
func (r *Rig) RocketMQNameServer() (*Server, error) {
	s, p, err := r.newRocketMQ("rocketmq-nameserver", "namesrv.NamesrvStartup", nameServerHeap)
	if err != nil {
		return nil, err
	}
	conf, err := s.writeSettings("namesrv.conf", Settings{
		"listenPort":           strconv.Itoa(p.nameServer),
		"bindAddress":          loopback,
		"scanAvailableNameSrv": "false",
	})
	s.NameServerAddr = address(p.nameServer)
	s.command = append(s.command, "-c", conf)
	s.ready = func() error { return s.logged("boot success") }
	return s, err
}

// RocketMQBroker sets up a broker of Apache RocketMQ, to register with the NameServers at the given addresses.
func (r *Rig) RocketMQBroker(options RocketMQOptions, nameServers ...string) (*Server, error) {
	if len(nameServers) == 0 {
		return nil, errNoNameServer
	}
	s, p, err := r.newRocketMQ("rocketmq-broker", "broker.BrokerStartup", cmp.Or(options.Heap, brokerHeap))
	if err != nil {
		return nil, err
	}
	conf, err := s.configureBroker(p, Settings{
		"bindAddress":          loopback,
		"brokerIP1":            loopback,
		"brokerIP2":            loopback,
		"haListenPort":         strconv.Itoa(p.replication),
		"namesrvAddr":          strings.Join(nameServers, ";"),
		"enablePropertyFilter": "true",
		"flushDiskType":        "SYNC_FLUSH",
	}.With(options.Settings))
	s.setProperties(options.Properties)
	s.command = append(s.command, "-c", conf)
	s.ready = func() error {
		if err := s.logged("boot success"); err != nil {
			return err
		}
		// Unlike the topic for auto-creation, this one is there whatever the settings.
		return InRoute(context.Background(), nameServers[0], "SELF_TEST_TOPIC", s.BrokerAddr)
	}
	return s, err
}

func (s *Server) setProperties(properties Settings) {
	for key, value := range properties {
		s.command = slices.Insert(s.command, 1, "-D"+key+"="+value)
	}
}

func (r *Rig) newRocketMQ(kind, mainClass, heap string) (*Server, ports, error) {
	if err := RequireIsolation(); err != nil {
		return nil, ports{}, fmt.Errorf("RocketMQ listens on every interface whatever it is told: %w", err)
	}
	jars, err := InstallRocketMQ()
	if err != nil {
		return nil, ports{}, err
	}
	s, p, err := r.newServer(kind)
	if err != nil {
		return nil, ports{}, err
	}
	s.command = []string{
		"java", "-XX:+UseG1GC", "-Xms" + heap, "-Xmx" + heap, "-Duser.home=" + s.dir,
		"--add-opens", "java.base/java.nio=ALL-UNNAMED",
		"--add-opens", "java.base/sun.nio.ch=ALL-UNNAMED",
		"--add-opens", "java.base/jdk.internal.misc=ALL-UNNAMED",
		"-cp", filepath.Join(jars, "*"), "org.apache.rocketmq." + mainClass,
	}
	s.env = []string{"ROCKETMQ_HOME=" + s.dir}
	s.stopCode = 128 + int(syscall.SIGTERM)
	return s, p, nil
}

// InstallRocketMQ is InstallJars for Apache RocketMQ.
func InstallRocketMQ() (string, error) {
	return InstallJars(filepath.Join("test", "rig", "rocketmq", "pom.xml"), "rocketmq")
}

// InstallJars runs jars.sh, which downloads what a pom of the checkout names unless it is there already, and returns its folder.
func InstallJars(pom, name string) (string, error) {
	root, err := Checkout()
	if err != nil {
		return "", err
	}
	install := exec.Command(filepath.Join(root, "test", "rig", "jars.sh"), filepath.Join(root, pom), name)
	install.Stderr = os.Stderr
	if err := install.Run(); err != nil {
		return "", fmt.Errorf("run 'test/rig/jars.sh %s %s' first, outside isolated.sh: %w", pom, name, err)
	}
	return filepath.Join(root, "build", name), nil
}

// RequireIsolation returns an error unless loopback is the only network that this process can use.
func RequireIsolation() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		// Some kernels put idle tunnel devices into every namespace.
		if i.Flags&net.FlagLoopback == 0 && i.Flags&net.FlagUp != 0 {
			return fmt.Errorf("this network namespace has %s beside loopback; run the command under test/rig/isolated.sh", i.Name)
		}
	}
	return nil
}
