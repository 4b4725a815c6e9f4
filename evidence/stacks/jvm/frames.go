package jvm

import (
	"bytes"
	"strings"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/scan"
)

// frameTable numbers frames by their text, so that each is parsed once.
type frameTable struct {
	*scan.FrameTable
	byText map[string]*spelling
	// last is the frame before. Most threads share their callers, so what followed it once is tried first.
	last    *spelling
	marksOf func(string) mark
}

// spelling is one way in which a frame is written.
type spelling struct {
	text   string
	number uint32
	next   *spelling
}

func newFrameTable() *frameTable {
	complete := func(f *stacks.Frame) {
		f.Origin, f.Dispatches = originOf(f.Func, f.File), strings.HasSuffix(f.Func, "servlet.http.HttpServlet.service")
	}
	return &frameTable{FrameTable: scan.NewFrameTable(stacks.JVM, complete), byText: map[string]*spelling{}, last: &spelling{}, marksOf: marks.Lookup()}
}

// parse returns the number of a frame such as "java.base/a.B.m(B.java:12)", or 0 if the text is none.
func (t *frameTable) parse(text []byte) uint32 {
	s := t.last.next
	if s == nil || s.text != string(text) {
		if s = t.byText[string(text)]; s == nil {
			function, place, _ := bytes.Cut(text, []byte("("))
			place, closed := bytes.CutSuffix(place, []byte(")"))
			if !closed || len(place) == 0 || !scan.Has(function, ".") {
				return 0
			}
			file, line, _ := bytes.Cut(place[scan.LastIndexByte(place, '/')+1:], []byte(":"))
			s = &spelling{text: string(text), number: t.number(function, file, number(line, ""))}
			t.byText[s.text] = s
		}
		t.last.next = s
	}
	t.last = s
	return s.number
}

// number drops the loader and the module from a function, and the address from a generated class.
func (t *frameTable) number(function, file []byte, line int64) uint32 {
	if slash := scan.LastIndexByte(function, '/'); slash >= 0 && slash+1 < len(function) && scan.IsDigit(function[slash+1]) {
		function = append(function[:slash:slash], function[max(slash, scan.LastIndexByte(function, '.')):]...)
	}
	return t.Number(function[scan.LastIndexByte(function, '/')+1:], file, int(min(max(line, 0), 1<<30)))
}

func originOf(function, file string) stacks.Origin {
	has := func(part string) bool { return strings.Contains(function, part) }
	switch {
	case scan.HasPrefix(function, internal...), file == "<generated>",
		has("$$Lambda"), has("CGLIB$$"), has("$Proxy"), has("$HibernateProxy$"), has(".access$"), has("$$anonfun$") && has("$mc"), has("$adapted"):
		return stacks.Internal
	case scan.HasPrefix(function, platform...), scan.HasPrefix(function, drivers...), scan.HasPrefix(function, pools...):
		return stacks.Library
	case scan.HasPrefix(function, frameworks...) && !has(".samples."):
		return stacks.Dependency
	}
	return stacks.Program
}

var (
	internal = []string{
		"jdk.internal.misc.", "sun.misc.Unsafe.", "java.util.concurrent.locks.", "java.lang.Object.wait", "java.lang.Thread.run",
		"java.lang.VirtualThread", "jdk.internal.vm.", "java.lang.System$", "java.lang.reflect.", "jdk.internal.reflect.", "sun.reflect.",
		"java.lang.invoke.", "jdk.proxy", "com.sun.proxy.", "org.springframework.cglib.", "net.sf.cglib.", "org.codehaus.groovy.",
	}
	platform = []string{"java.", "javax.", "jakarta.", "jdk.", "sun.", "com.sun.", "scala.", "kotlin.", "groovy.", "clojure."}
	drivers  = []string{
		"org.postgresql.", "com.mysql.", "org.mariadb.", "oracle.jdbc.", "oracle.net.", "com.microsoft.sqlserver.", "net.sourceforge.jtds.",
		"com.ibm.db2.", "org.h2.", "org.hsqldb.", "org.sqlite.", "org.apache.derby.",
	}
	pools = []string{
		"com.zaxxer.hikari.", "org.apache.commons.dbcp", "org.apache.commons.pool", "org.apache.tomcat.dbcp.", "org.apache.tomcat.jdbc.",
		"com.mchange.", "com.alibaba.druid.", "io.agroal.", "oracle.ucp.",
	}
	frameworks = []string{
		// Servers and their frameworks.
		"org.apache.catalina.", "org.apache.coyote.", "org.apache.tomcat.", "org.apache.jasper.", "org.eclipse.jetty.", "org.mortbay.",
		"io.undertow.", "org.xnio.", "org.jboss.", "org.wildfly.", "org.glassfish.", "weblogic.", "com.ibm.ws.", "org.springframework.",
		"io.quarkus.", "io.smallrye.", "io.micronaut.", "io.dropwizard.", "io.javalin.", "io.helidon.", "io.ktor.", "play.", "org.apache.cxf.",
		"org.apache.struts", "org.aspectj.", "com.google.inject.", "org.apache.felix.", "org.eclipse.osgi.", "com.typesafe.",
		// Concurrency and networking.
		"io.netty.", "io.vertx.", "reactor.", "io.reactivex.", "rx.", "akka.", "org.apache.pekko.", "kotlinx.", "cats.effect.", "zio.", "io.grpc.",
		"com.lmax.disruptor.", "org.quartz.", "io.github.resilience4j.", "com.netflix.hystrix.", "org.apache.mina.",
		// Clients.
		"org.apache.http.", "org.apache.hc.", "org.apache.commons.", "okhttp3.", "okio.", "retrofit2.", "feign.", "org.asynchttpclient.",
		"redis.clients.", "io.lettuce.", "org.redisson.", "com.mongodb.", "com.datastax.", "com.rabbitmq.", "org.apache.kafka.clients.",
		"org.apache.kafka.common.", "org.apache.zookeeper.ClientCnxn", "com.amazonaws.", "software.amazon.",
		"org.eclipse.jgit.", "org.eclipse.angus.", "org.elasticsearch.client.", "com.azure.", "com.google.cloud.", "com.google.api.",
		// Persistence.
		"org.hibernate.", "org.eclipse.persistence.", "org.apache.ibatis.", "org.mybatis.", "org.jooq.", "org.jdbi.", "slick.", "io.r2dbc.",
		// Logs, metrics and utilities.
		"org.slf4j.", "ch.qos.logback.", "org.apache.log4j.", "org.apache.logging.", "org.apache.juli.", "io.micrometer.", "com.codahale.",
		"io.prometheus.", "io.opentelemetry.", "datadog.", "com.newrelic.", "com.zeroturnaround.", "com.google.common.", "com.google.gson.", "com.google.protobuf.",
		"com.fasterxml.", "com.github.benmanes.caffeine.", "net.sf.ehcache.", "org.ehcache.", "net.bytebuddy.", "org.junit.", "org.testng.",
	}
)
