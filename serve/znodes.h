/* The nodes that HBase keeps in ZooKeeper for its clients. Each is made when it is read. */
#pragma once

#include "serve/net/peer.h"
#include "serve/rpc/call.h"

struct znode {
    const struct hbase_server *server;
    const struct host_port *address; /* where the reader can reach the server */
    const struct peer *reader;

    struct buf data;
    struct buf children; /* each name, and then a slash */
    size_t child_count;
};

/* Fills in the data and the children, or fails with ENOENT or EACCES. Release it in any case. */
int znode_read(struct znode *node, struct slice path);
void znode_release(struct znode *node);
