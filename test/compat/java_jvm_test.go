package compat

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/escrowmq/escrowmq/test/java"
	"github.com/escrowmq/escrowmq/test/rig"
)

// sharedJVM runs for as long as any test uses it.
type sharedJVM struct {
	name      string
	classPath java.ClassPath
	options   []string

	mu    sync.Mutex
	users int
	jvm   *java.JVM
}

// javaTimeout, in milliseconds, replaces the clients' 3 s, which a JVM full of starting clients can miss by itself.
const javaTimeout = 30_000

// javaOptions make a JVM start quickly and stay small.
var javaOptions = []string{
	"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", fmt.Sprint("-Dcom.rocketmq.remoting.client.connect.timeout=", javaTimeout),
}

var (
	java4      = &sharedJVM{name: "4.9", classPath: java.Client4}
	java5      = &sharedJVM{name: "5.5", classPath: java.Client5}
	javaSpring = &sharedJVM{name: "Spring", classPath: java.Spring}

	// The encoding of headers is a setting of the whole JVM.
	javaBinaryOption = []string{"-Drocketmq.serialize.type=ROCKETMQ"}
	java4Binary      = &sharedJVM{name: "4.9", classPath: java.Client4, options: javaBinaryOption}
	java5Binary      = &sharedJVM{name: "5.5", classPath: java.Client5, options: javaBinaryOption}
)

func needJava(t *testing.T) {
	t.Helper()
	if os.Getenv("ESCROWMQ_TEST_JAVA") == "" {
		t.Skip("needs Java and Maven; \"make test\" or ESCROWMQ_TEST_JAVA=1 runs it")
	}
}

// use returns the JVM, which t may use until it ends.
func (s *sharedJVM) use(t *testing.T) *java.JVM {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users == 0 {
		var err error
		s.jvm, err = java.Start(s.classPath, slices.Concat(javaOptions, s.options)...)
		rig.Must(t, err)
	}
	s.users++
	t.Cleanup(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.users--; s.users == 0 {
			rig.Must(t, s.jvm.Close())
		}
	})
	return s.jvm
}

// javaObject is a java.Object whose methods end the test if Java throws. Call returns that as an error.
type javaObject struct {
	java.Object
	t *testing.T
}

func (o javaObject) do(method string, arguments ...any) {
	o.t.Helper()
	rig.Must(o.t, o.Call(nil, method, arguments...))
}

func (o javaObject) keep(method string, arguments ...any) javaObject {
	o.t.Helper()
	kept, err := o.Keep(method, arguments...)
	rig.Must(o.t, err)
	return javaObject{kept, o.t}
}

// javaGet returns what a method does.
func javaGet[Result any](o javaObject, method string, arguments ...any) (result Result) {
	o.t.Helper()
	rig.Must(o.t, o.Call(&result, method, arguments...))
	return result
}

// javaAwait calls a method until it throws nothing and its result meets a condition, and returns that.
func javaAwait[Result any](o javaObject, condition func(Result) bool, method string, arguments ...any) (result Result) {
	o.t.Helper()
	rig.Eventually(o.t, func() error {
		var fresh Result
		if err := o.Call(&fresh, method, arguments...); err != nil {
			return err
		}
		if result = fresh; !condition(result) {
			return fmt.Errorf("%s still returns %.1000s", method, fmt.Sprintf("%+v", result))
		}
		return nil
	})
	return result
}

// wantThrown asserts that a method throws something that mentions a word.
func (o javaObject) wantThrown(word, method string, arguments ...any) {
	o.t.Helper()
	wantMention(o.t, "what "+method+" throws", fmt.Sprint(o.Call(nil, method, arguments...)), word)
}
