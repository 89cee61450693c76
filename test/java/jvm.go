// Package java runs RocketMQ's unmodified Java clients for tests and benchmarks.
//
// A JVM makes objects and calls their public methods by name, so a caller reads much as a Java program would:
//
//	jvm, err := java.Start(java.Client5)
//	defer jvm.Close()
//	producer, err := jvm.New(java.Producer, "orders")
//	err = producer.Call(nil, "setNamesrvAddr", address)
//
// Arguments and results travel as JSON, and the arguments choose among overloads. An Object stands for
// itself, a wire.Message for a Message, and a string for an enum's constant. Messages come back as a Delivery.
// What needs code of its own, such as a listener, is in the folders beside this file.
package java

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/escrowmq/escrowmq/test/rig"
)

// ClassPath names a folder here that has a pom.
type ClassPath string

// The class paths.
const (
	Client4 ClassPath = "client4" // rocketmq-client and rocketmq-tools 4.9
	Client5 ClassPath = "client5" // the same of 5.5
	Spring  ClassPath = "spring"  // rocketmq-spring-boot-starter, with the client that it brings
)

// JVM is a Java process with a scratch folder. It is safe for concurrent use, and ends with its parent.
type JVM struct {
	dir      string
	cmd      *exec.Cmd
	requests io.WriteCloser
	ended    chan struct{} // closed after the last reply

	mu      sync.Mutex
	lastID  int64
	waiting map[int64]chan<- reply
}

// install runs install.sh, and returns the folder of the class paths.
var install = sync.OnceValues(func() (string, error) {
	root, err := rig.Checkout()
	if err != nil {
		return "", err
	}
	if output, err := exec.Command(filepath.Join(root, "test", "java", "install.sh")).CombinedOutput(); err != nil {
		return "", fmt.Errorf("run test/java/install.sh first, outside isolated.sh: %w:\n%s", err, output)
	}
	return filepath.Join(root, "build", "java"), nil
})

// Start runs a JVM with the given options of the java command. The caller must call Close.
func Start(classPath ClassPath, options ...string) (*JVM, error) {
	build, err := install()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "escrowmq-java-")
	if err != nil {
		return nil, err
	}
	j := &JVM{dir: dir, ended: make(chan struct{}), waiting: map[int64]chan<- reply{}}
	if err := j.launch(filepath.Join(build, string(classPath)), options); err != nil {
		return nil, errors.Join(fmt.Errorf("starting Java: %w", err), os.RemoveAll(dir))
	}
	return j, nil
}

func (j *JVM) launch(build string, options []string) error {
	// A client that was given no NameServer would look for one on the internet. With this file it resolves no other name.
	host, err := os.Hostname()
	hosts := filepath.Join(j.dir, "hosts")
	if err := errors.Join(err, os.WriteFile(hosts, []byte("127.0.0.1 localhost "+host+"\n"), 0o644)); err != nil {
		return err
	}
	output, err := os.Create(filepath.Join(j.dir, "output.log"))
	if err != nil {
		return err
	}
	defer output.Close()

	j.cmd = exec.Command("java", slices.Concat(options, []string{
		"-Djdk.net.hosts.file=" + hosts, "-Duser.home=" + j.dir, "-Djava.io.tmpdir=" + j.dir, "-Duser.timezone=UTC",
		"-Drocketmq.client.logRoot=" + j.dir, "-Drocketmq.log.root=" + j.dir, // of 4.9, and of 5
		"-XX:+DisplayVMOutputToStderr", "-Xlog:disable", "-Xlog:all=warning:stderr",
		"-cp", filepath.Join(build, "classes") + string(os.PathListSeparator) + filepath.Join(build, "jars", "*"), "driver.Driver",
	})...)
	j.cmd.Dir, j.cmd.Stderr, j.cmd.Env = j.dir, output, append(os.Environ(), "NAMESRV_ADDR=")
	if j.requests, err = j.cmd.StdinPipe(); err != nil {
		return err
	}
	replies, err := j.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := j.cmd.Start(); err != nil {
		return err
	}
	go j.receive(replies)
	return nil
}

// Close ends the JVM without a word to any server, and removes its folder.
func (j *JVM) Close() error {
	err := j.requests.Close()
	<-j.ended
	return errors.Join(err, j.cmd.Wait(), os.RemoveAll(j.dir))
}

// Log returns the last lines that the JVM has printed or its clients have logged, of those that mention any of the words.
func (j *JVM) Log(words ...string) string {
	const shown, width = 40, 400
	var lines []string
	for _, name := range []string{"rocketmq_client.log", "output.log"} {
		log, _ := os.ReadFile(filepath.Join(j.dir, name)) // There is none before the first client.
		for line := range strings.SplitSeq(string(log), "\n") {
			if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(line, word) }) {
				lines = append(lines, line[:min(len(line), width)])
			}
		}
	}
	return strings.Join(lines[max(0, len(lines)-shown):], "\n")
}
