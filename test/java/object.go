package java

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/escrowmq/escrowmq/test/rig"
)

// callTimeout is longer than any that a caller gives a client, so that it is the client who explains a delay.
const callTimeout = 2 * rig.Patience

// Object is an object or a class in a JVM. The JVM keeps it for as long as it runs.
type Object struct {
	Number int64 `json:"object,omitzero"`

	jvm   *JVM
	class string
}

// request and reply are those of Driver.java.
type (
	request struct {
		Object
		ID        int64  `json:"id"`
		Type      string `json:"type,omitzero"`
		Method    string `json:"method,omitzero"`
		Arguments []any  `json:"arguments"`
		Keep      bool   `json:"keep"`
	}
	reply struct {
		ID     int64
		Result json.RawMessage
		Thrown string
	}
)

// Class returns what a class's static methods are called on.
func (j *JVM) Class(name string) Object { return Object{jvm: j, class: name} }

// New calls a constructor.
func (j *JVM) New(class string, arguments ...any) (Object, error) {
	return j.Class(class).Keep("", arguments...)
}

// Call calls a method, and decodes what it returns into result unless that is nil. What it throws is the error.
func (o Object) Call(result any, method string, arguments ...any) error {
	return o.jvm.call(result, request{Object: o, Method: method, Arguments: arguments})
}

// Keep calls a method, and leaves what it returns in the JVM.
func (o Object) Keep(method string, arguments ...any) (Object, error) {
	kept := Object{jvm: o.jvm}
	err := o.jvm.call(&kept, request{Object: o, Method: method, Arguments: arguments, Keep: true})
	return kept, err
}

func (j *JVM) call(result any, r request) error {
	got, err := j.exchange(r)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", r.Method, err)
	case got.Thrown != "":
		return fmt.Errorf("%s threw %s", r.Method, got.Thrown)
	case result == nil || got.Result == nil:
		return nil
	default:
		return json.Unmarshal(got.Result, result)
	}
}

func (j *JVM) exchange(r request) (reply, error) {
	replied := make(chan reply, 1)
	j.mu.Lock()
	j.lastID++
	r.ID, r.Type, r.Arguments = j.lastID, r.class, append([]any{}, r.Arguments...)
	j.waiting[r.ID] = replied
	j.mu.Unlock()

	line, err := json.Marshal(r)
	if err != nil {
		return reply{}, err
	}
	// A file takes one write at a time. If this one fails, the JVM has ended.
	_, _ = j.requests.Write(append(line, '\n'))
	select {
	case got := <-replied:
		return got, nil
	case <-j.ended:
		return reply{}, errors.New("the JVM has ended:\n" + j.Log(""))
	case <-time.After(callTimeout):
		return reply{}, fmt.Errorf("no reply from the JVM in %v", callTimeout)
	}
}

func (j *JVM) receive(replies io.Reader) {
	defer close(j.ended)
	for lines := json.NewDecoder(replies); ; {
		var got reply
		if lines.Decode(&got) != nil {
			return
		}
		j.mu.Lock()
		j.waiting[got.ID] <- got
		delete(j.waiting, got.ID)
		j.mu.Unlock()
	}
}
