/* Usage: interruptions SCENARIO. Disturbs a waiting thread, and checks that ACL still works. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "check.h"

static aclrtContext context;
static aclrtStream held, other;
static aclrtEvent gate;
static void* block;
static pthread_t bystander;
static const char* scenario;
static int callbacks;

static int is(const char* name) { return strcmp(scenario, name) == 0; }

static void count(void* unused) { callbacks += unused == NULL; }

static void leave_thread(void* unused) { pthread_exit(unused); }

/* None of these can return until the gate opens, or a callback is queued. */
static void* wait_for_ever(void* unused) {
  CHECK(aclrtSetCurrentContext(context));
  if (is("async")) pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
  for (;;) {
    if (is("report") || is("thread_exit")) {
      aclrtProcessReport(-1);
    } else if (is("polling")) {
      aclrtSynchronizeStreamWithTimeout(held, 1);
    } else if (is("full")) {
      aclrtMemsetAsync(block, 64, 0, 64, held);
    } else if (is("device")) {
      aclrtSynchronizeDevice();
    } else {
      aclrtSynchronizeStream(held);
    }
  }
  return unused;
}

static void* wait_once(void* unused) {
  CHECK(aclrtSynchronizeStream(held));
  return unused;
}

static void open_gate(void) {
  CHECK(aclrtRecordEvent(gate, other));
  CHECK(aclrtSynchronizeStream(held));
  pthread_join(bystander, NULL);
  CHECK(aclrtFree(block));
  puts("survived");
}

/* The first waiter receives for all, so the bystander has to take that over. */
static void cancel_a_waiter(void) {
  pthread_t waiter;
  pthread_create(&waiter, NULL, wait_for_ever, NULL);
  CHECK(aclrtSubscribeReport(waiter, other));
  usleep(100000);
  pthread_create(&bystander, NULL, wait_once, NULL);
  if (is("thread_exit")) {
    CHECK(aclrtLaunchCallback(leave_thread, NULL, ACL_CALLBACK_BLOCK, other));
  } else {
    pthread_cancel(waiter);
  }
  pthread_join(waiter, NULL);
  CHECK(aclrtSynchronizeStream(other));
  CHECK(aclrtUnSubscribeReport(waiter, other));
  CHECK(aclrtSubscribeReport(pthread_self(), other));
  CHECK(aclrtLaunchCallback(count, NULL, ACL_CALLBACK_BLOCK, other));
  CHECK(aclrtProcessReport(-1) || callbacks != 1);
  open_gate();
}

static void exit_now(int number) { exit(number != SIGALRM); }

static void exit_from_a_handler(void) {
  sigset_t alarm_signal;
  sigemptyset(&alarm_signal);
  sigaddset(&alarm_signal, SIGALRM);
  pthread_sigmask(SIG_BLOCK, &alarm_signal, NULL);
  pthread_create(&bystander, NULL, wait_once, NULL);
  pthread_sigmask(SIG_UNBLOCK, &alarm_signal, NULL);
  atexit(open_gate);
  signal(SIGALRM, exit_now);
  ualarm(125000, 0);
  aclrtSynchronizeStream(held);
}

int main(int argc, char** argv) {
  scenario = argv[argc - 1];
  CHECK(aclrtCreateContext(&context, 0));
  CHECK(aclrtCreateStream(&held) || aclrtCreateStream(&other));
  CHECK(aclrtMalloc(&block, 64, ACL_MEM_MALLOC_HUGE_FIRST));
  CHECK(aclrtCreateEventWithFlag(&gate, ACL_EVENT_SYNC) || aclrtStreamWaitEvent(held, gate));
  is("exit") ? exit_from_a_handler() : cancel_a_waiter();
  return 0;
}
