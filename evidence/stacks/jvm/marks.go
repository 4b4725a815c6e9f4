package jvm

import (
	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/scan"
)

type mark = scan.Mark

const (
	// idle is a wait for work, or the taking of the dump. worker is an executor's loop.
	idle mark = 1 << (32 + iota)
	worker
	selector
	parks
	sleeps
	takesLock
	takesFromQueue
	joins
	concurrent
	inputOutput
	// socketWait is a server that parks until its socket is ready.
	socketWait
	poolWait
	databaseCall
	roundTrip
	shutdown
)

// carrying is the innermost frame of a thread on which a virtual thread runs.
const carrying = "jdk.internal.vm.Continuation.run"

const (
	juc   = "java.util.concurrent."
	locks = juc + "locks."
)

var marks = scan.Marks{
	idle: {
		"*ThreadPoolExecutor.getTask", "*ForkJoinPool.awaitWork", "*forkjoin.ForkJoinPool.scan", "*ForkJoinPool.idleAwaitWork",
		"*QueuedThreadPool.idleJobPoll", "*Runner.idleJobPoll",
		"*ReservedThread.reservedWait", "*ReservedThread.waitForTask", "*PoolThreadNode.park", "*SingleThreadEventExecutor.takeTask",
		"*GlobalEventExecutor.takeTask", "*HashedWheelTimer$Worker.waitForNextTick", "*LightArrayRevolverScheduler.waitNanos",
		"*CoroutineScheduler$Worker.park", "java.net.ServerSocket.accept", "sun.nio.ch.ServerSocketChannelImpl.accept",
		"java.lang.ref.ReferenceQueue.remove", "java.lang.ref.Reference$ReferenceHandler.run",
		"sun.nio.ch.Poller.pollerLoop", "sun.nio.ch.Poller.pollLoop", "sun.nio.ch.Poller.subPollerLoop",
		"java.lang.VirtualThread.unblockVirtualThreads", "java.lang.ProcessHandleImpl.waitForProcessExit", "java.lang.UNIXProcess.waitForProcessExit",
		"sun.nio.fs.LinuxWatchService.poll", "sun.nio.fs.AbstractWatchService.", "sun.awt.X11.XToolkit.waitForEvents", "sun.awt.windows.WToolkit.eventLoop",
		"java.awt.EventQueue.getNextEvent", "jdk.internal.vm.ThreadDumper.", "sun.management.ThreadImpl.dumpThreads", "sun.management.ThreadImpl.getThreadInfo",
		"java.lang.Thread.dumpThreads",
	},
	worker: {
		"*ThreadPoolExecutor.runWorker", "*ThreadPoolExecutor$Worker.run", "*ThreadPoolExecutor.getTask", "*ForkJoinWorkerThread.run", "*ForkJoinPool.runWorker",
		"org.eclipse.jetty.util.thread.QueuedThreadPool", "org.jboss.threads.EnhancedQueueExecutor", "io.netty.util.concurrent.SingleThreadEventExecutor",
		"org.quartz.simpl.SimpleThreadPool$WorkerThread.run", "kotlinx.coroutines.scheduling.CoroutineScheduler$Worker.run", "weblogic.work.ExecuteThread.run",
	},
	selector: {
		"sun.nio.ch.SelectorImpl.select", "sun.nio.ch.EPoll.wait", "sun.nio.ch.EPollArrayWrapper.", "sun.nio.ch.KQueue.poll", "sun.nio.ch.Iocp.getQueued",
		"sun.nio.ch.EPollPort.epollWait", "io.netty.channel.epoll.Native.epoll", "io.netty.channel.kqueue.Native.keventWait",
		"io.netty.channel.uring.Native.ioUringEnter", "org.apache.tomcat.jni.Poll.poll", "org.apache.tomcat.jni.Socket.accept",
	},
	parks:  {"*Unsafe.park", locks + "LockSupport.park", "java.lang.Object.wait", "java.lang.VirtualThread.park"},
	sleeps: {"java.lang.Thread.sleep", "java.lang.VirtualThread.sleep"},
	takesLock: {
		locks + "ReentrantLock.", locks + "ReentrantReadWriteLock$ReadLock.", locks + "ReentrantReadWriteLock$WriteLock.", locks + "StampedLock.",
	},
	takesFromQueue: {"*Queue.take", "*Queue.poll", "*Deque.takeFirst", "*Deque.pollFirst"},
	joins: {
		juc + "FutureTask.get", juc + "CompletableFuture.get", juc + "CompletableFuture.join", juc + "CountDownLatch.await", juc + "CyclicBarrier.await",
		juc + "Phaser.", juc + "ForkJoinTask.get", juc + "ForkJoinTask.join", juc + "ForkJoinTask.invoke", juc + "ForkJoinTask.awaitDone",
		juc + "ExecutorCompletionService.take", "*.awaitTermination", "java.lang.Thread.join", "java.lang.ProcessImpl.waitFor", "java.lang.UNIXProcess.waitFor",
		"jdk.internal.misc.ThreadFlock.awaitAll", "scala.concurrent.Await$.", "*.blockingGet", "*.blockingAwait", "*BlockingCoroutine.joinBlocking",
		"io.netty.util.concurrent.DefaultPromise.await", "*AbstractFuture.get", "*QueuedThreadPool.join",
	},
	concurrent: {juc + "Synchronous", juc + "Linked", juc + "Exchanger", juc + "ForkJoinPool.managedBlock", locks + "Abstract"},
	inputOutput: {
		"sun.nio.ch.Net.", "sun.nio.ch.NioSocketImpl.", "sun.nio.ch.SocketDispatcher.", "sun.nio.ch.SocketChannelImpl.", "sun.nio.ch.FileChannelImpl.",
		"sun.nio.ch.DatagramChannelImpl.", "sun.nio.fs.UnixNativeDispatcher.", "sun.nio.fs.WindowsNativeDispatcher.", "java.net.Socket.", "java.net.Socket$",
		"java.net.SocketInputStream.", "java.net.SocketOutputStream.", "java.net.DatagramSocket.", "java.net.Inet4AddressImpl.", "java.net.Inet6AddressImpl.",
		"java.io.FileInputStream.", "java.io.FileOutputStream.", "java.io.RandomAccessFile.", "java.io.FileDescriptor.sync", "java.io.UnixFileSystem.",
	},
	socketWait: {
		"org.apache.tomcat.util.net.NioEndpoint$NioSocketWrapper.", "org.apache.tomcat.util.net.NioBlockingSelector.",
		"org.eclipse.jetty.server.HttpInput.", "org.eclipse.jetty.server.HttpOutput.",
	},
	poolWait: {
		"com.zaxxer.hikari.pool.HikariPool.getConnection", "com.zaxxer.hikari.util.ConcurrentBag.borrow", "*.PoolingDataSource.getConnection",
		"com.mchange.v2.resourcepool.BasicResourcePool.awaitAvailable", "org.apache.tomcat.jdbc.pool.ConnectionPool.borrowConnection",
		"com.alibaba.druid.pool.DruidDataSource.takeLast", "com.alibaba.druid.pool.DruidDataSource.pollLast", "io.agroal.pool.ConnectionPool.handlerFromSharedCache",
	},
	databaseCall: drivers,
	roundTrip: {
		"sun.net.www.protocol.http.HttpURLConnection.", "sun.net.www.http.HttpClient.", "sun.net.www.protocol.http.HttpURLConnection$HttpInputStream.read",
		"jdk.internal.net.http.HttpClientImpl.send", "jdk.internal.net.http.ResponseSubscribers$HttpResponseInputStream.", "*CloseableHttpClient.execute",
		"*HttpRequestExecutor.execute", "org.apache.http.conn.EofSensorInputStream.read", "org.apache.commons.httpclient.HttpClient.execute",
		"*RealCall.getResponseWithInterceptorChain", "*RealCall.execute", "org.springframework.http.client.", "io.grpc.stub.ClientCalls.blocking",
	},
	shutdown: {"*GracefulShutdown.doShutdown", "sun.net.httpserver.ServerImpl.stop"},

	mark(stacks.InRequest): {
		"org.apache.catalina.connector.CoyoteAdapter.service", "org.apache.catalina.core.ApplicationFilterChain.", "*servlet.http.HttpServlet.service",
		"org.eclipse.jetty.server.Server.handle", "io.undertow.server.Connectors.executeRootHandler", "com.sun.net.httpserver.Filter$Chain.doFilter",
		"io.grpc.stub.ServerCalls$", "org.glassfish.jersey.server.ServerRuntime.process", "org.springframework.web.servlet.DispatcherServlet.doDispatch",
	},
	mark(stacks.EventLoop): {
		"io.netty.channel.nio.NioEventLoop.run", "io.netty.channel.epoll.EpollEventLoop.run", "io.netty.channel.kqueue.KQueueEventLoop.run",
		"io.netty.channel.SingleThreadIoEventLoop.run", "org.xnio.nio.WorkerThread.run",
	},
	mark(stacks.WantsSlot): {
		juc + "Semaphore.acquire", juc + "Semaphore.tryAcquire", "*GenericObjectPool.borrowObject", "*GenericKeyedObjectPool.borrowObject",
		"org.apache.http.pool.AbstractConnPool.getPoolEntryBlocking", "org.apache.hc.core5.pool.StrictConnPool$1.get",
	},
	mark(stacks.TimesOut):        {"*.parkNanos", "*.parkUntil"},
	mark(stacks.OnCondition):     {"java.lang.Object.wait", locks + "AbstractQueuedSynchronizer$ConditionObject.await"},
	mark(stacks.WantsReadLock):   {locks + "ReentrantReadWriteLock$ReadLock.", locks + "StampedLock.readLock"},
	mark(stacks.WantsWriteLock):  {locks + "ReentrantReadWriteLock$WriteLock.", locks + "StampedLock.writeLock"},
	mark(stacks.WantsSharedLock): {locks + "ReentrantReadWriteLock$", locks + "StampedLock."},
	mark(stacks.Produces):        {"*Queue.put", "*Queue.offer", "*Deque.putLast", "java.io.PipedInputStream.awaitSpace"},
	mark(stacks.BeginsTransaction): {
		"*TransactionManager.doBegin", "*AbstractPlatformTransactionManager.getTransaction", "org.hibernate.engine.transaction.internal.TransactionImpl.begin",
	},
	mark(stacks.InTransaction): {"*TransactionAspectSupport.invokeWithinTransaction", "*TransactionTemplate.execute"},
}
