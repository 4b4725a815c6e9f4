package postgres

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// Dial opens a connection to the space's server on which nothing has been said yet.
// It has TLS if diaglab's own has, since a URL may leave that to trial and error.
func (sp *Space) Dial(ctx context.Context) (conn net.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, sp.server.patience)
	defer cancel()
	c, encrypted := sp.config, false
	if own := sp.server.lifeSign; own != nil {
		_, encrypted = own.PgConn().Conn().(*tls.Conn)
	}
	for _, way := range append([]*pgconn.FallbackConfig{{Host: c.Host, Port: c.Port, TLSConfig: c.TLSConfig}}, c.Fallbacks...) {
		if (way.TLSConfig != nil) != encrypted {
			continue
		}
		network, address := pgconn.NetworkAddress(way.Host, way.Port)
		if conn, err = c.DialFunc(ctx, network, address); err == nil && encrypted {
			conn, err = startTLS(ctx, conn, way.TLSConfig)
		}
		if err == nil {
			break
		}
	}
	return conn, err
}

// startTLS closes the connection if it fails.
func startTLS(ctx context.Context, conn net.Conn, config *tls.Config) (net.Conn, error) {
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	request, _ := new(pgproto3.SSLRequest).Encode(nil)
	var answer [1]byte
	_, err := conn.Write(request)
	if err == nil {
		_, err = io.ReadFull(conn, answer[:])
	}
	if err == nil && answer[0] != 'S' {
		err = errors.New("the server refused TLS")
	}
	secure := tls.Client(conn, config)
	if err == nil {
		err = secure.Handshake()
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return secure, nil
}

// Name is that of the space's database or schema, which cannot be guessed. Its URL has it.
func (sp *Space) Name() string { return sp.object.Name }

// Through has the service reach the space by way of a proxy that takes no TLS. Connect and Dial still go directly.
func (sp *Space) Through(proxy string) {
	a := sp.address
	for _, key := range []string{"host", "hostaddr", "port", "sslrootcert", "sslcert", "sslkey", "sslpassword", "sslnegotiation", "channel_binding"} {
		a = a.without(key)
	}
	a.url.Host = proxy
	sp.URL = a.with("sslmode", "disable").String()
	sp.Host, sp.Port, _ = net.SplitHostPort(proxy)
}
