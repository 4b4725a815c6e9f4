package postgres

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// Dial opens a connection to the space's server on which nothing has been said yet, with TLS where the URL asks for that.
func (sp *Space) Dial(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, sp.server.patience)
	defer cancel()
	c := sp.config
	network, address := pgconn.NetworkAddress(c.Host, c.Port)
	conn, err := c.DialFunc(ctx, network, address)
	if err != nil || c.TLSConfig == nil {
		return conn, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	request, _ := new(pgproto3.SSLRequest).Encode(nil)
	var answer [1]byte
	if _, err = conn.Write(request); err == nil {
		_, err = io.ReadFull(conn, answer[:])
	}
	switch {
	case err != nil:
	case answer[0] == 'S':
		return tls.Client(conn, c.TLSConfig), nil
	case slices.ContainsFunc(c.Fallbacks, func(f *pgconn.FallbackConfig) bool { return f.TLSConfig == nil }):
		return conn, nil
	default:
		err = errors.New("the server refused TLS")
	}
	conn.Close()
	return nil, err
}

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
