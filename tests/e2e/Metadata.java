// Prints what JDBC learns of the schema in clients_test.py. Takes a URL and a password's file.
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.*;

public class Metadata {
    static void print(String label, ResultSet rows, String... columns) throws SQLException {
        System.out.print(label);
        while (rows.next())
            for (int i = 0; i < columns.length; i++)
                System.out.print((i == 0 ? " " : "/") + rows.getString(columns[i]));
        System.out.println();
    }

    public static void main(String[] arguments) throws Exception {
        String password = Files.readString(Path.of(arguments[1])).strip();
        Connection connection = DriverManager.getConnection(arguments[0], "omega", password);
        DatabaseMetaData data = connection.getMetaData();
        print("tables", data.getTables(null, "public", "%", new String[] {"TABLE", "VIEW"}),
              "TABLE_NAME", "TABLE_TYPE");
        print("columns", data.getColumns(null, null, "customer", "%"),
              "COLUMN_NAME", "TYPE_NAME", "COLUMN_SIZE");
        print("primary", data.getPrimaryKeys(null, "shop", "sale"), "COLUMN_NAME", "KEY_SEQ");
        print("imported", data.getImportedKeys(null, "shop", "sale"),
              "PKTABLE_NAME", "PKCOLUMN_NAME", "FKCOLUMN_NAME");
        print("indexes", data.getIndexInfo(null, "shop", "sale", false, true),
              "INDEX_NAME", "COLUMN_NAME", "ASC_OR_DESC");
        System.out.println("keywords " + data.getSQLKeywords().contains("vacuum"));
        for (String rest : new String[] {"WHERE id = 1", "ORDER BY name"}) {
            ResultSetMetaData result = connection.createStatement()
                .executeQuery("SELECT name, id FROM customer " + rest).getMetaData();
            System.out.println("result " + result.getTableName(1) + "/" + result.isAutoIncrement(2));
        }
    }
}
