package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	startTimeout = 2 * time.Minute
	stopTimeout  = time.Minute
	logTailLines = 60
)

// ExitError says that a server ended when or how it should not have.
type ExitError struct {
	Server string
	Code   int    // -1 if a signal ended it
	Log    string // of that run
}

func (e *ExitError) Error() string {
	return fmt.Sprintf("%s exited with code %d:\n%s", e.Server, e.Code, lastLines(e.Log))
}

// process is a command that can be run again and again, appending to one log.
type process struct {
	name, dir string
	command   []string
	env       []string
	ready     func() error // nil once the latest run serves
	stopCode  int          // the exit code of a clean stop

	cmd      *exec.Cmd // the latest run
	exited   chan struct{}
	logStart int
}

// Start runs the server and waits until it serves. If it exits instead, the error is an *ExitError.
func (p *process) Start() error { return p.StartContext(context.Background()) }

// StartContext is Start, and kills the server if ctx ends before it serves.
func (p *process) StartContext(ctx context.Context) error {
	if p.Running() {
		return fmt.Errorf("%s is running already", p.name)
	}
	if err := p.launch(); err != nil {
		return fmt.Errorf("starting %s: %w", p.name, err)
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	err := Wait(ctx, func() error {
		if !p.Running() {
			return nil
		}
		return p.ready()
	})
	if err != nil {
		return errors.Join(fmt.Errorf("%s is not ready: %w:\n%s", p.name, err, lastLines(p.Log())), p.Kill())
	}
	if !p.Running() {
		return p.exitError()
	}
	return nil
}

func (p *process) launch() error {
	log, err := os.OpenFile(p.logPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close() //nolint:errcheck // Only the child writes to it.
	p.logStart = len(p.logFrom(0))

	cmd, exited := exec.Command(p.command[0], p.command[1:]...), make(chan struct{})
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.dir, log, log
	// A NameServer named in the caller's environment must never hear of this server, nor may it find the caller's accounts.
	cmd.Env = append(append(os.Environ(), "NAMESRV_ADDR=", "HOME="+p.dir), p.env...)
	dieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // The outcome is read from ProcessState.
		close(exited)
	}()
	return nil
}

// Stop sends SIGTERM and waits. It is an error if the server does not then exit cleanly.
func (p *process) Stop() error {
	if err := p.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		return errors.Join(fmt.Errorf("%s still runs %v after SIGTERM", p.name, stopTimeout), p.Kill())
	}
	if p.cmd.ProcessState.ExitCode() != p.stopCode {
		return p.exitError()
	}
	return nil
}

// Kill is kill -9, and waits for the server to be gone.
func (p *process) Kill() error {
	if err := p.Signal(os.Kill); err != nil {
		return err
	}
	<-p.exited
	return nil
}

// Restart stops the server if it runs, and starts it on the same ports and folder.
func (p *process) Restart() error {
	if p.Running() {
		if err := p.Stop(); err != nil {
			return err
		}
	}
	return p.Start()
}

// Signal sends the server a signal. If it has exited by itself, the error is an *ExitError.
func (p *process) Signal(signal os.Signal) error {
	switch {
	case p.cmd == nil:
		return fmt.Errorf("%s was never started", p.name)
	case !p.Running():
		return p.exitError()
	default:
		return p.cmd.Process.Signal(signal)
	}
}

// Running reports whether the server has been started and has not exited since.
func (p *process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.cmd != nil
	}
}

// Pid returns the process id of the latest run, of which there must be one.
func (p *process) Pid() int { return p.cmd.Process.Pid }

// Log returns what the latest run has printed.
func (p *process) Log() string { return p.logFrom(p.logStart) }

// logged returns nil if the latest run has printed text.
func (p *process) logged(text string) error {
	if !strings.Contains(p.Log(), text) {
		return fmt.Errorf("its log has no %q", text)
	}
	return nil
}

func (p *process) logPath() string { return filepath.Join(p.dir, "output.log") }

func (p *process) logFrom(start int) string {
	log, _ := os.ReadFile(p.logPath()) // There is none before the first run.
	return string(log[min(start, len(log)):])
}

func (p *process) exitError() error {
	return &ExitError{Server: p.name, Code: p.cmd.ProcessState.ExitCode(), Log: p.Log()}
}

func lastLines(log string) string {
	lines := strings.Split(strings.TrimSpace(log), "\n")
	return strings.Join(lines[max(0, len(lines)-logTailLines):], "\n")
}
