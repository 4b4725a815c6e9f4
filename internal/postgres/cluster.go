package postgres

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	embedded "github.com/fergusstrange/embedded-postgres/v2"

	"github.com/diaglab/diaglab/internal/proc"
	"github.com/diaglab/diaglab/internal/scratch"
)

const (
	superuser = "diaglab"
	loopback  = "127.0.0.1"
)

// setup is what a Server takes from the machine.
type setup struct {
	places   []string
	provider func(cacheDir string) embedded.BinaryProvider
	freePort func() (string, error)
	patience time.Duration
}

func defaultSetup() setup {
	return setup{
		places:   usualPlaces,
		provider: func(dir string) embedded.BinaryProvider { return embedded.DownloadProvider{CacheDir: dir} },
		freePort: freePort,
		patience: defaultPatience,
	}
}

// A cluster is a private PostgreSQL server in a temporary folder.
type cluster struct {
	setup    setup
	account  account
	dir      *scratch.Dir
	binaries binaries
	template *template
	server   *proc.Process
	port     string

	// unpackTemplateDatabases fills template0 and template1, which only CREATE DATABASE reads.
	unpackTemplateDatabases func() error
}

func startCluster(ctx context.Context, setup setup) (_ *cluster, err error) {
	c := &cluster{setup: setup, account: clusterAccount()}
	parent := os.TempDir()
	if _, err := os.Stat(parent); err == nil && !c.account.reaches(parent) {
		parent = "/tmp"
	}
	if c.dir, err = scratch.NewIn(parent); err != nil {
		return nil, err
	}
	if err := c.start(ctx); err != nil {
		_ = c.close()
		return nil, err
	}
	return c, nil
}

func (c *cluster) start(ctx context.Context) (err error) {
	if c.account.credential != nil {
		if err := os.Chmod(c.dir.Path, 0o711); err != nil {
			return err
		}
	}
	if c.binaries, err = findBinaries(ctx, c.setup, c.account, c.dir.Path); err != nil {
		return err
	}
	build, err := c.binaries.build()
	if err != nil {
		return err
	}
	key := sha256.Sum256([]byte(c.binaries.origin))
	cached := filepath.Join(cacheDir(c.dir.Path), fmt.Sprintf("postgres-%x.zip", key[:8]))
	if c.template, err = openTemplate(cached, build); err == nil {
		if err = c.startFromTemplate(ctx); err == nil || ctx.Err() != nil {
			return err
		}
		// The template may be to blame. If it is not, the same error comes again.
		c.template.archive.Close()
		if err := os.RemoveAll(c.data()); err != nil {
			return err
		}
	}
	if c.template, err = c.buildTemplate(ctx, cached, build); err != nil {
		return err
	}
	return c.startFromTemplate(ctx)
}

func (c *cluster) startFromTemplate(ctx context.Context) error {
	if err := c.account.mkdir(c.data()); err != nil {
		return err
	}
	if err := c.template.unpack(clusterPart, c.data(), c.account); err != nil {
		return err
	}
	main, templates, err := databaseDirs(c.data())
	if err != nil {
		return err
	}
	unpackDatabase := func(dir string) error { return c.template.unpack(databasePart, dir, c.account) }
	c.unpackTemplateDatabases = sync.OnceValue(func() error {
		return errors.Join(unpackDatabase(templates[0]), unpackDatabase(templates[1]))
	})
	if err := unpackDatabase(main); err != nil {
		return err
	}
	return c.startServer(ctx)
}

func (c *cluster) data() string { return filepath.Join(c.dir.Path, "data") }

func (c *cluster) log(program string) string { return filepath.Join(c.dir.Path, program+".log") }

func (c *cluster) command(program string, args ...string) proc.Command {
	env := []string{"LC_ALL=C", "TZ=UTC"}
	for _, name := range []string{"PATH", "HOME", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return proc.Command{
		Args:       append([]string{filepath.Join(c.binaries.dir, program)}, args...),
		Dir:        "/",
		Env:        env,
		Output:     c.log(program),
		Credential: c.account.credential,
		StopSignal: syscall.SIGQUIT, // an immediate shutdown, which still frees shared memory and semaphores
	}
}

func (c *cluster) address(password string) address {
	return address{url.URL{
		Scheme:   "postgres",
		User:     url.UserPassword(superuser, password),
		Host:     net.JoinHostPort(loopback, c.port),
		Path:     "/postgres",
		RawQuery: "sslmode=disable",
	}}
}

func (c *cluster) close() error {
	if c.server != nil {
		// Most of the files can go while the server exits.
		var removal sync.WaitGroup
		removal.Go(func() { _ = os.RemoveAll(filepath.Join(c.data(), "base")) })
		c.stopServer()
		removal.Wait()
	}
	if c.template != nil {
		c.template.archive.Close()
	}
	if c.binaries.release != nil {
		_ = c.binaries.release()
	}
	return c.dir.Close()
}
