package auth

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// watchInterval is how often the files are read. A change counts once it has been seen twice, since an editor may be halfway.
const watchInterval = 500 * time.Millisecond

// watch is some files that belong together.
type watch struct {
	paths       []string
	apply       func(contents [][]byte) error
	seen, tried [][]byte
}

func (w *watch) read() (contents [][]byte, failures error) {
	for _, path := range w.paths {
		data, err := os.ReadFile(path)
		contents, failures = append(contents, data), errors.Join(failures, err)
	}
	return contents, failures
}

func (g *Guard) load() error {
	s := g.settings
	if s.AccountsFile != "" {
		g.watches = append(g.watches, &watch{paths: []string{s.AccountsFile}, apply: g.applyAccounts})
	}
	if s.CertificateFile != "" {
		paths := slices.DeleteFunc([]string{s.CertificateFile, s.KeyFile, s.ClientCAFile}, func(path string) bool { return path == "" })
		g.watches = append(g.watches, &watch{paths: paths, apply: g.applyCertificate})
	}
	for _, w := range g.watches {
		contents, err := w.read()
		if w.tried = contents; err != nil {
			return err
		}
		if err := w.apply(contents); err != nil {
			return fmt.Errorf("%s: %w", strings.Join(w.paths, ", "), err)
		}
	}
	switch {
	case g.secret != "" || s.ClusterSecret == "" && !g.HasAccounts() && !g.NeedsTLS():
		return nil
	case s.ClusterSecret != "":
		return g.applySecret(s.ClusterSecret)
	case s.Alone:
		return g.applySecret(rand.Text())
	default:
		return errors.New("with accounts or with TLS alone, servers know each other by a secret: give all of them the same clusterSecret")
	}
}

// Watch applies changes to the files until ctx ends. One that cannot be used is logged, and leaves things as they were.
func (g *Guard) Watch(ctx context.Context) {
	for ticker := time.Tick(watchInterval); len(g.watches) > 0; {
		select {
		case <-ticker:
		case <-ctx.Done():
			return
		}
		for _, w := range g.watches {
			contents, err := w.read()
			isSteady := slices.EqualFunc(contents, w.seen, bytes.Equal)
			if w.seen = contents; !isSteady || slices.EqualFunc(contents, w.tried, bytes.Equal) {
				continue
			}
			if w.tried = contents; err == nil {
				err = w.apply(contents)
			}
			if err != nil {
				g.log.Error("a changed file cannot be used, so what it said before still holds", "file", w.paths[0], "error", err)
			} else {
				g.log.Info("reloaded", "file", w.paths[0])
			}
		}
	}
}

func (g *Guard) applyAccounts(contents [][]byte) error {
	f, err := ParseFile(contents[0])
	if err != nil {
		return err
	}
	if secret := cmp.Or(g.settings.ClusterSecret, strings.TrimSpace(f.ClusterSecret), g.secret); secret != g.secret {
		if err := g.applySecret(secret); err != nil {
			return err
		}
	}
	r, err := f.compile(g.roster.Load())
	if err != nil {
		return err
	}
	g.roster.Store(r)
	for _, weakness := range f.weaknesses() {
		g.log.Warn(weakness, "file", g.settings.AccountsFile)
	}
	return nil
}

func (g *Guard) applySecret(secret string) error {
	config, err := clusterTLS(strings.Fields(secret))
	if err == nil {
		g.secret = secret
		g.cluster.Store(config)
	}
	return err
}

func (g *Guard) applyCertificate(contents [][]byte) error {
	certificate, err := tls.X509KeyPair(contents[0], contents[1])
	if err != nil {
		return err
	}
	config := &tls.Config{
		Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12, ClientAuth: g.settings.ClientAuth,
		DynamicRecordSizingDisabled: true,
	}
	if len(contents) > 2 {
		if config.ClientCAs = x509.NewCertPool(); !config.ClientCAs.AppendCertsFromPEM(contents[2]) {
			return errors.New("the last of these has no certificate in PEM")
		}
	}
	g.public.Store(config)
	return nil
}
